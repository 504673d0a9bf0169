/* Symmetric rank-k update of a lower triangle: s = alpha a a' + beta s. */
#include "harness.h"

#define M PICK(20, 60, 200, 1000, 2000)
#define N PICK(30, 80, 240, 1200, 2600)

NOINLINE static void kernel(int m, int n, real alpha, real beta, real MAT(a, N, M),
                            real MAT(s, N, N)) {
  int i, j, k;

#pragma scop
  for (i = 0; i < N_; i++) {
    for (j = 0; j <= i; j++)
      s[i][j] *= beta;
    for (k = 0; k < M_; k++)
      for (j = 0; j <= i; j++)
        s[i][j] += alpha * a[i][k] * a[j][k];
  }
#pragma endscop
}

int main(void) {
  real (*a)[M] = randoms(N * M);
  real (*s)[N] = randoms(N * N);

  kernel(M, N, REAL(1.3), REAL(0.7), a, s);
  REPORT(s, N);
  return 0;
}
