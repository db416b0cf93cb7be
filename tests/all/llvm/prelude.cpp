// What the programs of `pointers.rs` share. It includes no header, so that it compiles at once.

typedef unsigned long word;
extern "C" {
int printf(const char *, ...);
int snprintf(char *, word, const char *, ...);
int sscanf(const char *, const char *, ...);
word strtoul(const char *, char **, int);
void *malloc(word);
void *calloc(word, word);
void *realloc(void *, word);
void free(void *);
void *memcpy(void *, const void *, word);
void *memmove(void *, const void *, word);
void *memset(void *, int, word);
void *memchr(const void *, int, word);
int memcmp(const void *, const void *, word);
void qsort(void *, word, word, int (*)(const void *, const void *));
void *bsearch(const void *, const void *, word, word, int (*)(const void *, const void *));
void insque(void *, void *);
int atexit(void (*)());
int pthread_key_create(unsigned *, void (*)(void *));
int pthread_setspecific(unsigned, const void *);
void *pthread_getspecific(unsigned);
int _setjmp(void *);
void _longjmp(void *, int);
}
inline void *operator new(word, void *place) noexcept { return place; }

static volatile int input = 1;
static int show(int value) { return printf("%d\n", value), value; }

// Each `through_` function gives back its argument, by a way that an analysis has to follow.
// `Use` makes a copy for each use, so that no two share a variable.
#define CARRIER(name) template <int Use> static void *through_##name(void *p)

CARRIER(nothing) { return p; }
CARRIER(global) { static void *cell; cell = p; return cell; }
CARRIER(thread_local) { static thread_local void *cell; cell = p; return cell; }
CARRIER(volatile) { void *volatile cell = p; return cell; }
CARRIER(atomic) { static void *cell; __atomic_store_n(&cell, p, __ATOMIC_SEQ_CST); return __atomic_exchange_n(&cell, nullptr, __ATOMIC_SEQ_CST); }
CARRIER(array) { void *cells[4] = {}; cells[input] = p; return cells[1]; }
CARRIER(heap) { void **cell = (void **)malloc(8); *cell = p; p = *cell; free(cell); return p; }
CARRIER(new) { void **cells = new void *[2](); cells[1] = p; p = cells[input]; delete[] cells; return p; }
CARRIER(realloc) { void **cell = (void **)calloc(1, 8); *cell = p; cell = (void **)realloc(cell, 4096); p = *cell; free(cell); return p; }
CARRIER(memcpy) { char bytes[16]; void *q; memcpy(bytes + 3, &p, 8); memcpy(&q, bytes + 3, 7 + input); return q; }
CARRIER(memmove) { void *cells[3] = {p}; return *(void **)memmove(cells + 1, cells, 16 * input); }
CARRIER(memchr) { struct { char tag[8]; void *p; } cell = {{1}, p}; return ((void **)memchr(&cell, input, 8))[1]; }
CARRIER(bytes) { void *q; for (int i = 0; i < 8 * input; i++) ((volatile char *)&q)[i] = ((char *)&p)[i]; return q; }
CARRIER(plain_bytes) { void *q; for (int i = 0; i < 8 * input; i++) ((char *)&q)[i] = ((char *)&p)[i]; return q; }
CARRIER(integer) { static word cell; cell = (word)p; return (void *)cell; }
CARRIER(tag) { static word cell; cell = (word)p | input; return (void *)(cell & ~1ul); }
CARRIER(halves) { static unsigned low, high; low = (word)p; high = (word)p >> 32; return (void *)((word)high << 32 | low); }
CARRIER(difference) { static char base; static long gap; gap = (word)p - (word)&base; return (void *)((word)&base + gap); }
CARRIER(union) { static union { void *p; word w; double d; } a, b; a.p = p; b.d = a.d; return (void *)b.w; }
CARRIER(vector) { typedef word pair __attribute__((vector_size(16))); void *from[2] = {0, p}; static pair cell; memcpy(&cell, from, 16); return (void *)cell[input]; }
CARRIER(printing) { char text[32]; void *q; snprintf(text, 32, "%p", p); sscanf(text, "%p", &q); return q; }
CARRIER(digits) { char text[32]; snprintf(text, 32, "%lx", (word)p); return (void *)strtoul(text, 0, 16); }
CARRIER(library) { unsigned key; pthread_key_create(&key, 0); pthread_setspecific(key, p); return pthread_getspecific(key); }
CARRIER(list) { struct Node { Node *next, *previous; void *p; } head = {}, node = {0, 0, p}; insque(&node, &head); return head.next->p; }
CARRIER(exception) { try { throw p; } catch (void *q) { return q; } }
CARRIER(choice) { static char other[64]; return input ? p : other; }
CARRIER(steps) { char *q = (char *)p; for (int i = 0; i < input; i++) q += 8; return q - 8; }
CARRIER(callback) { static void *(*volatile call)(void *) = [](void *q) { return q; }; return call(p); }
CARRIER(result) { struct Pair { long n; void *p; }; return [](void *q) __attribute__((noinline)) { return Pair{input, q}; }(p).p; }
CARRIER(by_value) { struct Big { long n[3]; void *p; }; return [](Big big) __attribute__((noinline)) { return big.p; }(Big{{}, p}); }
CARRIER(out) { void *q; [](void **out, void *q) __attribute__((noinline)) { *out = q; }(&q, p); return q; }
CARRIER(container) { struct Node { void *p; long link; } node = {p}; static long *link; link = &node.link; return ((Node *)((char *)link - 8))->p; }
CARRIER(longjmp) { static long state[64]; static void *cell; if (!_setjmp(state)) { cell = p; _longjmp(state, 1); } return cell; }
CARRIER(sorting) { void *cells[2] = {p, 0}; qsort(cells, 2, 8, [](const void *a, const void *b) { return *(void **)a ? 1 : -1; }); return cells[1]; }
CARRIER(assembly) { asm("" : "+r"(p)); return p; }

template <int Use> static void *last_argument(int count, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, count);
  void *p = 0;
  while (count--) p = __builtin_va_arg(list, void *);
  __builtin_va_end(list);
  return p;
}
CARRIER(varargs) { return last_argument<Use>(2, (void *)0, p); }
