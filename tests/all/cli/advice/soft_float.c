volatile int raw, celsius;

int main(void) {
#ifdef FOLLOW
  celsius = raw * 625 / 10000 - 40;
#else
  celsius = raw * 0.0625f / (raw + 0.5f) - 40.0f; // cause
#endif
}
