/* Unrolled by hand, with a loop for the rest. */
#include "product.h"

NOINLINE static void kernel(const matrix *left, const matrix *right, matrix *result) {
  int m = left->rows, n = right->columns, p = left->columns;
  const double *a = left->data, *b = right->data;
  double *c = result->data;
  int i, j, k;
#pragma scop
  for (i = 0; i < m; i++)
    for (j = 0; j < n; j++) {
      double sum = c[i * n + j];
      for (k = 0; k + 3 < p; k += 4) {
        sum += a[i * p + k] * b[k * n + j];
        sum += a[i * p + k + 1] * b[(k + 1) * n + j];
        sum += a[i * p + k + 2] * b[(k + 2) * n + j];
        sum += a[i * p + k + 3] * b[(k + 3) * n + j];
      }
      for (; k < p; k++)
        sum += a[i * p + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
#pragma endscop
}
