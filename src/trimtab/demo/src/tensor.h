#ifndef TINYVM_TENSOR_H
#define TINYVM_TENSOR_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int rows, columns, capacity;
  float *data;
} Tensor;

/* Keeps the storage if it is large enough. The contents are then unspecified. */
bool tensor_resize(Tensor *tensor, int64_t rows, int64_t columns);
void tensor_release(Tensor *tensor);

int tensor_size(const Tensor *tensor);
bool tensor_same_shape(const Tensor *a, const Tensor *b);
float *tensor_row(const Tensor *tensor, int row);

void tensor_fill(Tensor *tensor, float value);
void tensor_randomize(Tensor *tensor, uint64_t seed);
double tensor_sum(const Tensor *tensor);
int tensor_argmax(const Tensor *tensor);

#endif
