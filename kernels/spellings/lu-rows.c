/* Elimination with a pointer to each row. */
#include "lu.h"

NOINLINE static void kernel(int n, double *a) {
  double *pivot, *row, factor;
  int i, j, k;
#pragma scop
  for (k = 0; k < n; k++) {
    pivot = a + k * n;
    for (i = k + 1; i < n; i++) {
      row = a + i * n;
      factor = row[k] /= pivot[k];
      for (j = k + 1; j < n; j++)
        row[j] -= factor * pivot[j];
    }
  }
#pragma endscop
}
