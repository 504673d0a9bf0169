/* With its own OpenMP, and the variables of C89. */
#include "product.h"

NOINLINE static void kernel(const matrix *left, const matrix *right, matrix *result) {
  int m = left->rows, n = right->columns, p = left->columns;
  const double *a = left->data, *b = right->data;
  double *c = result->data;
  int i, j, k;
  double *row;
#pragma scop
#pragma omp parallel for private(j, k, row)
  for (i = 0; i < m; i++) {
    row = &c[i * n];
    for (k = 0; k < p; k++) {
      register double factor = a[i * p + k];
      for (j = 0; j < n; j++)
        row[j] += factor * b[k * n + j];
    }
  }
#pragma endscop
}
