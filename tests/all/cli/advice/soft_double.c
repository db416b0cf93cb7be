volatile int raw, celsius;

int main(void) {
#ifdef FOLLOW
  celsius = raw * 625 / 10000 - 40;
#else
  celsius = raw * 0.0625 / (raw + 0.5) - 40.0; // cause
#endif
}
