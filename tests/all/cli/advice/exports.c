volatile int port;

#define STEP(n) port = port * n + (port >> 3);
#define STEPS(n) STEP(n) STEP(n + 1) STEP(n + 2) STEP(n + 3) STEP(n + 4) STEP(n + 5) STEP(n + 6)

void self_test(void) { STEPS(10) STEPS(20) STEPS(30) STEPS(40) STEPS(50) STEPS(60) }
static void callback(void) { STEPS(110) STEPS(120) STEPS(130) STEPS(140) STEPS(150) STEPS(160) }

void (*handle(void))(void) { return callback; }
int add(int a, int b) { return a + b; }
