#include <assert.h>

volatile int uart, level_in_percent, pressure_in_pascal;

static void put(const char *text) {
  while (*text) uart = *text++;
}

void __assert_func(const char *file, int line, const char *function, const char *condition) {
  put("assertion failed: "), put(condition), put(", in the function "), put(function);
  put(" of "), put(file), put(", on the line ");
  for (int unit = 10000; unit; unit /= 10) uart = '0' + line / unit % 10;
  for (;;) continue;
}

int main(void) {
  assert(level_in_percent <= 100 && "the sensor reads more than a full tank"); // cause
  pressure_in_pascal = level_in_percent * 98;
}
