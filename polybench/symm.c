/* c = alpha s b + beta c, for a symmetric s given by its lower triangle. */
#include "harness.h"

#define M PICK(20, 60, 200, 1000, 2000)
#define N PICK(30, 80, 240, 1200, 2600)

NOINLINE static void kernel(int m, int n, real alpha, real beta, real MAT(s, M, M),
                            real MAT(b, M, N), real MAT(c, M, N)) {
  int i, j, k;
  real dot;

#pragma scop
  for (i = 0; i < M_; i++)
    for (j = 0; j < N_; j++) {
      dot = REAL(0.0);
      for (k = 0; k < i; k++) {
        c[k][j] += alpha * b[i][j] * s[i][k];
        dot += b[k][j] * s[i][k];
      }
      c[i][j] = beta * c[i][j] + alpha * b[i][j] * s[i][i] + alpha * dot;
    }
#pragma endscop
}

int main(void) {
  real (*s)[M] = randoms(M * M);
  real (*b)[N] = randoms(M * N);
  real (*c)[N] = randoms(M * N);

  kernel(M, N, REAL(1.3), REAL(0.7), s, b, c);
  REPORT(c, M);
  return 0;
}
