#include "kernels.h"

#include <math.h>
#include <string.h>

static bool like_input(const Operands *o) { return tensor_resize(o->out, o->a->rows, o->a->columns); }
static bool like_both(const Operands *o) { return tensor_same_shape(o->a, o->b) && like_input(o); }
static bool turned(const Operands *o) { return tensor_resize(o->out, o->a->columns, o->a->rows); }
static bool halved(const Operands *o) { return tensor_resize(o->out, o->a->rows, o->a->columns / 2); }

static bool product(const Operands *o) {
  return o->a->columns == o->b->rows && tensor_resize(o->out, o->a->rows, o->b->columns);
}

static bool filtered(const Operands *o) {
  return o->b->rows == 1 && tensor_resize(o->out, o->a->rows, o->a->columns - o->b->columns + 1);
}

static void matmul(const Operands *o, int row) {
  float *out = tensor_row(o->out, row);
  const float *a = tensor_row(o->a, row);
  for (int j = 0; j < o->out->columns; j++) out[j] = 0;
  for (int k = 0; k < o->a->columns; k++) {
    const float *b = tensor_row(o->b, k);
    for (int j = 0; j < o->out->columns; j++) out[j] += a[k] * b[j];
  }
}

static void conv(const Operands *o, int row) {
  float *out = tensor_row(o->out, row);
  const float *a = tensor_row(o->a, row);
  for (int j = 0; j < o->out->columns; j++) {
    out[j] = 0;
    for (int k = 0; k < o->b->columns; k++) out[j] += a[j + k] * o->b->data[k];
  }
}

#define ELEMENTWISE(name, expression)                             \
  static void name(const Operands *o, int row) {                  \
    float *out = tensor_row(o->out, row);                         \
    const float *a = tensor_row(o->a, row);                       \
    const float *b = tensor_row(o->b, row);                       \
    (void)b;                                                      \
    for (int j = 0; j < o->out->columns; j++) out[j] = expression; \
  }

ELEMENTWISE(add, a[j] + b[j])
ELEMENTWISE(multiply, a[j] * b[j])
ELEMENTWISE(relu, a[j] > 0 ? a[j] : 0)
ELEMENTWISE(softsign, a[j] / (1 + fabsf(a[j])))

static void transpose(const Operands *o, int row) {
  for (int j = 0; j < o->out->columns; j++) tensor_row(o->out, row)[j] = tensor_row(o->a, j)[row];
}

static void pool(const Operands *o, int row) {
  const float *a = tensor_row(o->a, row);
  for (int j = 0; j < o->out->columns; j++)
    tensor_row(o->out, row)[j] = a[2 * j] > a[2 * j + 1] ? a[2 * j] : a[2 * j + 1];
}

static void softmax(const Operands *o, int row) {
  float *out = tensor_row(o->out, row), sum = 0;
  const float *a = tensor_row(o->a, row);
  float most = a[0];
  for (int j = 1; j < o->a->columns; j++) most = a[j] > most ? a[j] : most;
  for (int j = 0; j < o->a->columns; j++) sum += out[j] = expf(a[j] - most);
  for (int j = 0; j < o->a->columns; j++) out[j] /= sum;
}

static void normalize(const Operands *o, int row) {
  const float *a = tensor_row(o->a, row);
  int count = o->a->columns;
  float mean = 0, variance = 0;
  for (int j = 0; j < count; j++) mean += a[j];
  mean /= (float)count;
  for (int j = 0; j < count; j++) variance += (a[j] - mean) * (a[j] - mean);
  float scale = 1 / sqrtf(variance / (float)count + 1e-6f);
  for (int j = 0; j < count; j++) tensor_row(o->out, row)[j] = (a[j] - mean) * scale;
}

static const Kernel kernels[] = {
    {"matmul", 2, product, matmul},       {"conv", 2, filtered, conv},
    {"plus", 2, like_both, add},          {"times", 2, like_both, multiply},
    {"relu", 1, like_input, relu},        {"softsign", 1, like_input, softsign},
    {"transpose", 1, turned, transpose},  {"pool", 1, halved, pool},
    {"softmax", 1, like_input, softmax},  {"normalize", 1, like_input, normalize},
};

int kernel_find(const char *name) {
  for (int i = 0; i < (int)(sizeof kernels / sizeof *kernels); i++)
    if (!strcmp(kernels[i].name, name)) return i;
  return -1;
}

const Kernel *kernel_at(int index) { return &kernels[index]; }
