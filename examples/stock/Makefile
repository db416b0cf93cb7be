# Two programs that share a library. docs/guide.md finds the code that neither needs.
CC = clang
AR = llvm-ar
CFLAGS = -O0 -g -flto -femit-all-decls
LDFLAGS = -flto -fuse-ld=lld

all: build/report build/reorder

build/report build/reorder: build/%: build/%.o build/libstock.a
	$(CC) $(LDFLAGS) $^ -o $@

build/libstock.a: build/stock.o build/money.o
	$(AR) rcs $@ $^

build/%.o: %.c stock.h
	mkdir -p build
	$(CC) $(CFLAGS) -c $< -o $@
