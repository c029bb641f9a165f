/* Does a fixed amount of mixed work for each of argv[1] steps, so 3% more steps is a 3% slowdown. */
#include <stdio.h>
#include <stdlib.h>

static unsigned table[1 << 14];

int main(int count, char **words) {
  unsigned x = 1;
  for (long step = count > 1 ? atol(words[1]) : 0; step > 0; step--) {
    x = x * 1664525 + 1013904223;
    unsigned *slot = &table[x >> 18];
    if (*slot & 16) x ^= *slot;
    *slot += x >> 7;
  }
  printf("%u\n", x);
}
