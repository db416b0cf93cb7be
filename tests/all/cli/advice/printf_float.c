#include <stdio.h>

volatile int level;

int main(void) {
  printf("level %d of %-8s\n", level, "tank"); // cause
#ifdef NEEDED
  printf("%6.2f\n", level / 3.0);
#endif
}
