#include "log.h"

#include <stdarg.h>
#include <stdio.h>

static bool enabled;

void log_enable(void) { enabled = true; }
bool log_enabled(void) { return enabled; }

void log_write(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("[tinyvm] ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
}

void log_tensor(const char *name, const Tensor *tensor) {
  log_write("%s gave %dx%d with sum %g and largest element %g", name, tensor->rows, tensor->columns,
            tensor_sum(tensor), tensor->data[tensor_argmax(tensor)]);
}
