/* A table of pointers to the rows. */
#include "lu.h"

NOINLINE static void kernel(int n, double *a) {
  double **rows = allocate(n * sizeof *rows);
  for (int i = 0; i < n; i++)
    rows[i] = a + i * n;
#pragma scop
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++) {
      rows[i][k] /= rows[k][k];
      for (int j = k + 1; j < n; j++)
        rows[i][j] -= rows[i][k] * rows[k][j];
    }
#pragma endscop
}
