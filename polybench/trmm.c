/* x = alpha low' x in place, for a lower triangular low with a unit diagonal. */
#include "harness.h"

#define M PICK(20, 60, 200, 1000, 2000)
#define N PICK(30, 80, 240, 1200, 2600)

NOINLINE static void kernel(int m, int n, real alpha, real MAT(low, M, M),
                            real MAT(x, M, N)) {
  int i, j, k;

#pragma scop
  for (i = 0; i < M_; i++)
    for (j = 0; j < N_; j++) {
      for (k = i + 1; k < M_; k++)
        x[i][j] += low[k][i] * x[k][j];
      x[i][j] = alpha * x[i][j];
    }
#pragma endscop
}

int main(void) {
  real (*low)[M] = randoms(M * M);
  real (*x)[N] = randoms(M * N);

  kernel(M, N, REAL(1.3), low, x);
  REPORT(x, M);
  return 0;
}
