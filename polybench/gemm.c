/* General matrix product: c = alpha a b + beta c. */
#include "harness.h"

#define M PICK(20, 60, 200, 1000, 2000)
#define N PICK(25, 70, 220, 1100, 2300)
#define P PICK(30, 80, 240, 1200, 2600)

NOINLINE static void kernel(int m, int n, int p, real alpha, real beta, real MAT(a, M, P),
                            real MAT(b, P, N), real MAT(c, M, N)) {
  int i, j, k;

#pragma scop
  for (i = 0; i < M_; i++) {
    for (j = 0; j < N_; j++)
      c[i][j] *= beta;
    for (k = 0; k < P_; k++)
      for (j = 0; j < N_; j++)
        c[i][j] += alpha * a[i][k] * b[k][j];
  }
#pragma endscop
}

int main(void) {
  real (*a)[P] = randoms(M * P);
  real (*b)[N] = randoms(P * N);
  real (*c)[N] = randoms(M * N);

  kernel(M, N, P, REAL(1.3), REAL(0.7), a, b, c);
  REPORT(c, M);
  return 0;
}
