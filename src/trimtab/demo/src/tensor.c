#include "tensor.h"

#include <stdlib.h>

#include "log.h"

enum { LONGEST_SIDE = 4096 };

bool tensor_resize(Tensor *tensor, int64_t rows, int64_t columns) {
  if (rows < 1 || columns < 1 || rows > LONGEST_SIDE || columns > LONGEST_SIDE) return false;
  int size = (int)(rows * columns);
  if (size > tensor->capacity) {
    LOG("tensor: growing from %d to %d elements", tensor->capacity, size);
    float *data = calloc((size_t)size, sizeof *data);
    if (!data) return false;
    free(tensor->data);
    tensor->data = data;
    tensor->capacity = size;
  }
  tensor->rows = (int)rows;
  tensor->columns = (int)columns;
  return true;
}

void tensor_release(Tensor *tensor) {
  free(tensor->data);
  *tensor = (Tensor){0};
}

int tensor_size(const Tensor *tensor) { return tensor->rows * tensor->columns; }

bool tensor_same_shape(const Tensor *a, const Tensor *b) {
  return a->rows == b->rows && a->columns == b->columns;
}

float *tensor_row(const Tensor *tensor, int row) { return tensor->data + row * tensor->columns; }

void tensor_fill(Tensor *tensor, float value) {
  for (int i = 0; i < tensor_size(tensor); i++) tensor->data[i] = value;
}

void tensor_randomize(Tensor *tensor, uint64_t seed) {
  for (int i = 0; i < tensor_size(tensor); i++) {
    seed = seed * 6364136223846793005u + 1442695040888963407u; /* Knuth's MMIX generator */
    tensor->data[i] = (float)(seed >> 48) / 65536.0f - 0.5f;
  }
}

double tensor_sum(const Tensor *tensor) {
  double sum = 0;
  for (int i = 0; i < tensor_size(tensor); i++) sum += tensor->data[i];
  return sum;
}

int tensor_argmax(const Tensor *tensor) {
  int best = 0;
  for (int i = 1; i < tensor_size(tensor); i++)
    if (tensor->data[i] > tensor->data[best]) best = i;
  return best;
}
