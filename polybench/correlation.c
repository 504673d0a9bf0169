/* Pearson correlation between the N columns of x, which holds M samples and is
   standardised in place. */
#include "harness.h"

#define M PICK(32, 100, 260, 1400, 3000)
#define N PICK(28, 80, 240, 1200, 2600)

NOINLINE static void kernel(int m, int n, real count, real MAT(x, M, N),
                            real MAT(rho, N, N), real VEC(avg, N), real VEC(sigma, N)) {
  int i, j, k;
  real flat = REAL(0.1);

#pragma scop
  for (j = 0; j < N_; j++) {
    avg[j] = REAL(0.0);
    for (i = 0; i < M_; i++)
      avg[j] += x[i][j];
    avg[j] /= count;
  }
  for (j = 0; j < N_; j++) {
    sigma[j] = REAL(0.0);
    for (i = 0; i < M_; i++)
      sigma[j] += (x[i][j] - avg[j]) * (x[i][j] - avg[j]);
    sigma[j] /= count;
    sigma[j] = SQRT(sigma[j]);
    sigma[j] = sigma[j] <= flat ? REAL(1.0) : sigma[j];
  }
  for (i = 0; i < M_; i++)
    for (j = 0; j < N_; j++) {
      x[i][j] -= avg[j];
      x[i][j] /= SQRT(count) * sigma[j];
    }
  for (i = 0; i < N_ - 1; i++) {
    rho[i][i] = REAL(1.0);
    for (j = i + 1; j < N_; j++) {
      rho[i][j] = REAL(0.0);
      for (k = 0; k < M_; k++)
        rho[i][j] += x[k][i] * x[k][j];
      rho[j][i] = rho[i][j];
    }
  }
  rho[N_ - 1][N_ - 1] = REAL(1.0);
#pragma endscop
}

int main(void) {
  real (*x)[N] = randoms(M * N);
  real (*rho)[N] = randoms(N * N);
  real *avg = randoms(N);
  real *sigma = randoms(N);

  /* One narrow column, so that both arms of the test on sigma are taken. */
  for (int i = 0; i < M; i++)
    x[i][N / 2] /= 16;

  kernel(M, N, M, x, rho, avg, sigma);
  REPORT(x, M);
  REPORT(rho, N);
  REPORT(avg, N);
  REPORT(sigma, N);
  return 0;
}
