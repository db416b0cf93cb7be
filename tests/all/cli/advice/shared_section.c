volatile int port;

#define DRIVER(name, step) \
  int name(int n) { \
    for (int i = 0; i < n; i += step) port = port * step + (port >> i); \
    return port / (n + step); \
  }

DRIVER(uart, 3)
DRIVER(spi, 5) // cause
DRIVER(i2c, 7)
DRIVER(can, 11)
DRIVER(usb, 13)

int main(void) { return uart(port); }
