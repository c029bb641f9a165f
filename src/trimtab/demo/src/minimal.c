/* The least that an app does to use the runtime. */
#include "vm.h"

int main(void) {
  static Program program;
  return assemble(stdin, &program) && execute(&program, driver_find("sync")) ? 0 : 1;
}
