volatile unsigned long long ticks;
volatile unsigned rate, seconds;

int main(void) {
#ifdef FOLLOW
  seconds = (unsigned)ticks / rate;
#else
  seconds = ticks / rate; // cause
#endif
}
