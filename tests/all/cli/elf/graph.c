// A program for any machine, without a C library. Each function is live or dead as its name says.
#define KEEP __attribute__((noinline))
volatile int port;
const char *volatile said;

KEEP void live_say(const char *text, int times) { said = text, port = times; }
KEEP void live_in_table(void) { port = 1; }
KEEP void live_by_pointer(void) { port = 2; }
KEEP void live_tail(void) { port = 3; }
KEEP void live_jumps(void) { port = 4; live_tail(); }
KEEP void live_case(int n) { port = n + 5; }
KEEP void live_last_case(void) { port = 6; }
KEEP void live_command(void) { port = 7; }
__attribute__((constructor)) static void live_constructor(void) { port = 8; }
void other_name(void) __attribute__((alias("live_tail")));

void (*const live_table[9])(void) = {live_in_table, live_jumps};
void (*volatile live_hook)(void);
int live_counts[64];
__attribute__((section("commands"), used)) static void (*const live_entry)(void) = live_command;
extern void (*const __start_commands[])(void), (*const __stop_commands[])(void);

KEEP void live_switch(int n) {
    switch (n) {
    case 0: port = 10; break;
    case 1: live_case(n); port = 11; break;
    case 2: port += 12; break;
    case 3: port ^= 13; break;
    case 4: port *= 14; break;
    case 5: live_counts[port & 63]++; break;
    case 6: live_last_case(); port = 16; break;
    }
}

KEEP void live_either(void) {
    live_say(port ? "one way" : "another way", 3);
    port = 17;
}

KEEP void live_deep(void) {
    volatile char buffer[400];
    buffer[port] = 1;
    live_say("hello, world", 42);
    port = buffer[0];
}

static inline __attribute__((always_inline)) void inlined(void) {
    live_deep(); // the inlined call
}

KEEP void dead_callee(void) { port = 20; }
KEEP void dead_caller(void) { dead_callee(); port = 21; }
KEEP void dead_in_table(void) { port = 22; }
void (*const dead_table[])(void) = {dead_in_table, dead_caller};

void _start(void) {
    live_table[port]();
    live_hook = live_by_pointer;
    live_hook();
    for (void (*const *command)(void) = __start_commands; command < __stop_commands; command++)
        (*command)();
    live_switch(port);
    live_either();
    inlined();
    for (;;) port = 0;
}
