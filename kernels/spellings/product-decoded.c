/* One loop over all results, whose counter is decoded. */
#include "product.h"

NOINLINE static void kernel(const matrix *left, const matrix *right, matrix *result) {
  int m = left->rows, n = right->columns, p = left->columns;
  const double *a = left->data, *b = right->data;
  double *c = result->data;
#pragma scop
  for (int at = 0; at < m * n; at++) {
    int row = at / n, column = at % n;
    double sum = c[at];
    for (int k = 0; k < p; k++)
      sum += a[row * p + k] * b[k * n + column];
    c[at] = sum;
  }
#pragma endscop
}
