#include <math.h>
#include <stdio.h>

#include "driver.h"

#define MATRIX(rows, columns, ...) (&(Tensor){rows, columns, 0, (float[]){__VA_ARGS__}})

static int fails(const char *name, const Tensor *a, const Tensor *b, const Tensor *expected) {
  Tensor out = {0};
  Operands operands = {&out, a, b ? b : a};
  const Kernel *kernel = kernel_at(kernel_find(name));
  bool good = kernel->shape(&operands) && !sync_driver.dispatch(kernel, &operands) &&
              tensor_same_shape(&out, expected);
  for (int i = 0; good && i < tensor_size(&out); i++) good = fabsf(out.data[i] - expected->data[i]) < 1e-5f;
  tensor_release(&out);
  if (!good) printf("%s is wrong\n", name);
  return !good;
}

int main(void) {
  const Tensor *a = MATRIX(2, 2, 1, -3, 3, 1), *b = MATRIX(2, 2, 5, 6, 7, 8);
  return fails("matmul", a, b, MATRIX(2, 2, -16, -18, 22, 26)) +
         fails("conv", MATRIX(1, 3, 1, 2, 3), MATRIX(1, 2, 10, 1), MATRIX(1, 2, 12, 23)) +
         fails("plus", a, b, MATRIX(2, 2, 6, 3, 10, 9)) +
         fails("times", a, b, MATRIX(2, 2, 5, -18, 21, 8)) +
         fails("relu", a, NULL, MATRIX(2, 2, 1, 0, 3, 1)) +
         fails("softsign", a, NULL, MATRIX(2, 2, 0.5f, -0.75f, 0.75f, 0.5f)) +
         fails("transpose", MATRIX(1, 2, 1, 2), NULL, MATRIX(2, 1, 1, 2)) +
         fails("pool", a, NULL, MATRIX(2, 1, 1, 3)) +
         fails("softmax", MATRIX(1, 2, 0, logf(3)), NULL, MATRIX(1, 2, 0.25f, 0.75f)) +
         fails("normalize", a, NULL, MATRIX(2, 2, 1, -1, 1, -1));
}
