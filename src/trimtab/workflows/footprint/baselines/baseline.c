/* What any C program has already: start-up code and stdio. */
#include <stdio.h>

int main(int count, char **words) {
  for (int i = 0; i < count; i++) printf("%d: %s\n", i, words[i]);
  return 0;
}
