/* Three workloads for layouts.py, chosen by the first argument. SHIFT only moves their code, and WORK is the
   percentage of the steps that they do. */
#include <stdio.h>
#include <stdlib.h>

#ifndef SHIFT
#define SHIFT 16
#endif
#ifndef WORK
#define WORK 100
#endif
#define TEXT(x) #x
#define SKIP(x) __asm__(".text\n.skip " TEXT(x));
SKIP(SHIFT)

static unsigned char bytes[4096];
static unsigned table[1 << 14];

/* One short loop, whose speed depends on whether it crosses a cache line. */
__attribute__((noinline)) static unsigned scan(long steps) {
  unsigned sum = 0;
  for (; steps > 0; steps -= sizeof bytes)
    for (unsigned i = 0; i < sizeof bytes; i++) {
      if (__builtin_expect(bytes[i] == 7, 0)) __asm__ volatile("" : "+r"(sum));
      else sum += bytes[i];
    }
  return sum;
}

/* Bound by memory and by branches that can't be predicted. */
__attribute__((noinline)) static unsigned hash(long steps) {
  unsigned x = 1;
  while (steps-- > 0) {
    x = x * 1664525 + 1013904223;
    unsigned *slot = &table[x >> 18];
    if (*slot & 16) x ^= *slot;
    *slot += x >> 7;
  }
  return x;
}

#define OPERATION(name, value) __attribute__((noinline)) static unsigned name(unsigned x) { return value; }
OPERATION(add, x + table[x & 255])
OPERATION(multiply, x * 2654435761u + 1)
OPERATION(rotate, x << 7 | x >> 25)
OPERATION(store, table[x >> 24] = x ^ 0x9e3779b9)
OPERATION(divide, x / 7 + x)
OPERATION(choose, x & 64 ? x ^ table[3] : x + 11)

/* An interpreter: many small functions, called through a table. */
__attribute__((noinline)) static unsigned interpret(long steps) {
  static unsigned (*const operations[])(unsigned) = {add, multiply, rotate, store, divide, choose};
  unsigned x = 1;
  for (int i = 0; i < 64; i++) bytes[i] = (x = multiply(x)) / 256 % 6;
  while (steps-- > 0) x = operations[bytes[steps & 63]](x);
  return x;
}

int main(int count, char **words) {
  long steps = atol(words[2]) * WORK / 100;
  bytes[1] = count;
  volatile unsigned result = *words[1] == 's' ? scan(steps) : *words[1] == 'h' ? hash(steps) : interpret(steps);
  (void)result;
  return puts("done") < 0;
}
