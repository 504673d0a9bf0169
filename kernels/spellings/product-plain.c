/* Counted loops and subscripts. */
#include "product.h"

NOINLINE static void kernel(const matrix *left, const matrix *right, matrix *result) {
  int m = left->rows, n = right->columns, p = left->columns;
  const double *a = left->data, *b = right->data;
  double *c = result->data;
#pragma scop
  for (int i = 0; i < m; i++)
    for (int k = 0; k < p; k++)
      for (int j = 0; j < n; j++)
        c[i * n + j] += a[i * p + k] * b[k * n + j];
#pragma endscop
}
