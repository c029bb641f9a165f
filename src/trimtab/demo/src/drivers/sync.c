#include <stddef.h>

#include "driver.h"

static const char *dispatch(const Kernel *kernel, const Operands *operands) {
  for (int row = 0; row < operands->out->rows; row++) kernel->row(operands, row);
  return NULL;
}

const Driver sync_driver = {"sync", dispatch};
