volatile int port;

#ifdef FOLLOW
#define GENERIC
#define SEND(tag) send(tag)
#else
#define GENERIC template <int>
#define SEND(tag) send<tag>(tag)
#endif

GENERIC __attribute__((noipa)) void send(int tag) { // cause
  for (int i = 0; i < port; i++) port = port * tag + (port >> i);
  for (int i = port; i > tag; i /= 3) port = port % i - (port << tag);
  while (port & tag) port = port / (tag + port) + port * 77;
}

int main() { SEND(1), SEND(2), SEND(3), SEND(4), SEND(5), SEND(6), SEND(7), SEND(8); }
