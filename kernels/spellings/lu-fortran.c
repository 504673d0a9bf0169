/* Counted from 1 through a macro, as translations from Fortran are. */
#include "lu.h"

#define A(i, j) a[((i) - 1) * n + (j) - 1]

NOINLINE static void kernel(int n, double *a) {
  int i, j, k;
#pragma scop
  for (k = 1; k <= n - 1; ++k) {
    for (i = k + 1; i <= n; ++i)
      A(i, k) = A(i, k) / A(k, k);
    for (j = k + 1; j <= n; ++j)
      for (i = k + 1; i <= n; ++i)
        A(i, j) = A(i, j) - A(i, k) * A(k, j);
  }
#pragma endscop
}
