/* Sample covariance between the N columns of x, which holds M samples and is
   centred in place. */
#include "harness.h"

#define M PICK(32, 100, 260, 1400, 3000)
#define N PICK(28, 80, 240, 1200, 2600)

NOINLINE static void kernel(int m, int n, real count, real MAT(x, M, N), real MAT(c, N, N),
                            real VEC(avg, N)) {
  int i, j, k;

#pragma scop
  for (j = 0; j < N_; j++) {
    avg[j] = REAL(0.0);
    for (i = 0; i < M_; i++)
      avg[j] += x[i][j];
    avg[j] /= count;
  }
  for (i = 0; i < M_; i++)
    for (j = 0; j < N_; j++)
      x[i][j] -= avg[j];
  for (i = 0; i < N_; i++)
    for (j = i; j < N_; j++) {
      c[i][j] = REAL(0.0);
      for (k = 0; k < M_; k++)
        c[i][j] += x[k][i] * x[k][j];
      c[i][j] /= count - REAL(1.0);
      c[j][i] = c[i][j];
    }
#pragma endscop
}

int main(void) {
  real (*x)[N] = randoms(M * N);
  real (*c)[N] = randoms(N * N);
  real *avg = randoms(N);

  kernel(M, N, M, x, c, avg);
  REPORT(x, M);
  REPORT(c, N);
  REPORT(avg, N);
  return 0;
}
