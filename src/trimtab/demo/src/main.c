#include <string.h>

#include "log.h"
#include "vm.h"

int main(int count, char **words) {
  static Program program;
  const char *driver_name = "sync", *path = NULL;
  for (int i = 1; i < count; i++) {
    if (!strcmp(words[i], "--driver") && i + 1 < count) driver_name = words[++i];
    else if (!strcmp(words[i], "--verbose")) log_enable();
    else path = words[i];
  }
  const Driver *driver = driver_find(driver_name);
  if (!path || !driver) {
    fputs("usage: tinyvm [--driver sync|threads|checked] [--verbose] PROGRAM.vm\n", stderr);
    return 2;
  }
  FILE *text = fopen(path, "r");
  if (!text) {
    perror(path);
    return 2;
  }
  bool assembled = assemble(text, &program);
  fclose(text);
  return assembled && execute(&program, driver) ? 0 : 1;
}
