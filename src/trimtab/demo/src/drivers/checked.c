#include <math.h>

#include "driver.h"
#include "log.h"

static const char *dispatch(const Kernel *kernel, const Operands *operands) {
  const char *error = sync_driver.dispatch(kernel, operands);
  for (int i = 0; !error && i < tensor_size(operands->out); i++) {
    if (!isfinite(operands->out->data[i])) {
      LOG("checked: element %d of %s is %f", i, kernel->name, operands->out->data[i]);
      error = "result is not finite";
    }
  }
  return error;
}

const Driver checked_driver = {"checked", dispatch};
