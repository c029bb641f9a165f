#ifndef TINYVM_DRIVER_H
#define TINYVM_DRIVER_H

#include "kernels.h"

typedef struct {
  const char *name;
  /* Runs a kernel over every row of its output. Returns an error message, or NULL. */
  const char *(*dispatch)(const Kernel *, const Operands *);
} Driver;

extern const Driver sync_driver, threads_driver, checked_driver;

/* Returns NULL if this build has no such driver. */
const Driver *driver_find(const char *name);

#endif
