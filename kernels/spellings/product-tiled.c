/* Tiled by hand. */
#include "product.h"

#define TILE 48
#define MIN(x, y) ((x) < (y) ? (x) : (y))

NOINLINE static void kernel(const matrix *left, const matrix *right, matrix *result) {
  int m = left->rows, n = right->columns, p = left->columns;
  const double *a = left->data, *b = right->data;
  double *c = result->data;
#pragma scop
  for (int ii = 0; ii < m; ii += TILE)
    for (int kk = 0; kk < p; kk += TILE)
      for (int jj = 0; jj < n; jj += TILE)
        for (int i = ii; i < MIN(ii + TILE, m); i++)
          for (int k = kk; k < MIN(kk + TILE, p); k++)
            for (int j = jj; j < MIN(jj + TILE, n); j++)
              c[i * n + j] += a[i * p + k] * b[k * n + j];
#pragma endscop
}
