/* LU factorisation in place, without pivoting. */
#include "harness.h"

#define N PICK(40, 120, 400, 2000, 4000)

NOINLINE static void kernel(int n, real MAT(a, N, N)) {
  int i, j, k;

#pragma scop
  for (i = 0; i < N_; i++) {
    for (j = 0; j < i; j++) {
      for (k = 0; k < j; k++)
        a[i][j] -= a[i][k] * a[k][j];
      a[i][j] /= a[j][j];
    }
    for (j = i; j < N_; j++)
      for (k = 0; k < i; k++)
        a[i][j] -= a[i][k] * a[k][j];
  }
#pragma endscop
}

int main(void) {
  real (*a)[N] = dominant(N, N);

  kernel(N, a);
  REPORT(a, N);
  return 0;
}
