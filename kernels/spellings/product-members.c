/* Everything is reached through structs and helper functions. */
#include "product.h"

static double get(const matrix *from, int row, int column) {
  return from->data[row * from->columns + column];
}

static void set(matrix *to, int row, int column, double value) {
  to->data[row * to->columns + column] = value;
}

NOINLINE static void kernel(const matrix *left, const matrix *right, matrix *result) {
#pragma scop
  for (int i = 0; i < result->rows; i++)
    for (int j = 0; j < result->columns; j++) {
      double sum = get(result, i, j);
      for (int k = 0; k < left->columns; k++)
        sum += get(left, i, k) * get(right, k, j);
      set(result, i, j, sum);
    }
#pragma endscop
}
