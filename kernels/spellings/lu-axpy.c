/* Elimination through a helper function in the manner of BLAS. */
#include "lu.h"

static void subtract(int count, double factor, const double *x, double *y) {
  if (count <= 0)
    return;
  for (int at = 0; at < count; at++)
    y[at] -= factor * x[at];
}

NOINLINE static void kernel(int n, double *a) {
#pragma scop
  for (int k = 0; k < n - 1; k++)
    for (int i = k + 1; i < n; i++) {
      a[i * n + k] /= a[k * n + k];
      subtract(n - k - 1, a[i * n + k], &a[k * n + k + 1], &a[i * n + k + 1]);
    }
#pragma endscop
}
