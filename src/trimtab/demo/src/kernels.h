#ifndef TINYVM_KERNELS_H
#define TINYVM_KERNELS_H

#include "tensor.h"

typedef struct {
  Tensor *out;
  const Tensor *a, *b;
} Operands;

typedef struct {
  const char *name;
  int inputs;
  /* Sizes the output, or returns false if the inputs don't fit together. */
  bool (*shape)(const Operands *);
  /* Computes one row of the output. Rows are independent, so a driver may share them out. */
  void (*row)(const Operands *, int row);
} Kernel;

/* Returns -1 if there is none of that name. */
int kernel_find(const char *name);
const Kernel *kernel_at(int index);

#endif
