/* Finite-difference time-domain method in 2D: the electric field (ex, ey) and
   the magnetic field mag, driven by a source along the first row. */
#include "harness.h"

#define STEPS PICK(20, 40, 100, 500, 1000)
#define M PICK(20, 60, 200, 1000, 2000)
#define N PICK(30, 80, 240, 1200, 2600)

NOINLINE static void kernel(int steps, int m, int n, real VEC(source, STEPS),
                            real MAT(ex, M, N), real MAT(ey, M, N), real MAT(mag, M, N)) {
  int t, i, j;

#pragma scop
  for (t = 0; t < STEPS_; t++) {
    for (j = 0; j < N_; j++)
      ey[0][j] = source[t];
    for (i = 1; i < M_; i++)
      for (j = 0; j < N_; j++)
        ey[i][j] = ey[i][j] - REAL(0.5) * (mag[i][j] - mag[i - 1][j]);
    for (i = 0; i < M_; i++)
      for (j = 1; j < N_; j++)
        ex[i][j] = ex[i][j] - REAL(0.5) * (mag[i][j] - mag[i][j - 1]);
    for (i = 0; i < M_ - 1; i++)
      for (j = 0; j < N_ - 1; j++)
        mag[i][j] = mag[i][j] - REAL(0.7) * (ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]);
  }
#pragma endscop
}

int main(void) {
  real *source = randoms(STEPS);
  real (*ex)[N] = randoms(M * N);
  real (*ey)[N] = randoms(M * N);
  real (*mag)[N] = randoms(M * N);

  kernel(STEPS, M, N, source, ex, ey, mag);
  REPORT(ex, M);
  REPORT(ey, M);
  REPORT(mag, M);
  return 0;
}
