/* Explicit heat diffusion in 3D with a 7-point stencil, from u to v and back
   in each step. */
#include "harness.h"

#define STEPS PICK(20, 40, 100, 500, 1000)
#define N PICK(10, 20, 40, 120, 200)

NOINLINE static void kernel(int steps, int n, real CUBE(u, N, N, N),
                            real CUBE(v, N, N, N)) {
  int t, i, j, k;

#pragma scop
  for (t = 1; t <= STEPS_; t++) {
    for (i = 1; i < N_ - 1; i++)
      for (j = 1; j < N_ - 1; j++)
        for (k = 1; k < N_ - 1; k++)
          v[i][j][k] = REAL(0.125) * (u[i + 1][j][k] - REAL(2.0) * u[i][j][k] + u[i - 1][j][k]) +
                       REAL(0.125) * (u[i][j + 1][k] - REAL(2.0) * u[i][j][k] + u[i][j - 1][k]) +
                       REAL(0.125) * (u[i][j][k + 1] - REAL(2.0) * u[i][j][k] + u[i][j][k - 1]) +
                       u[i][j][k];
    for (i = 1; i < N_ - 1; i++)
      for (j = 1; j < N_ - 1; j++)
        for (k = 1; k < N_ - 1; k++)
          u[i][j][k] = REAL(0.125) * (v[i + 1][j][k] - REAL(2.0) * v[i][j][k] + v[i - 1][j][k]) +
                       REAL(0.125) * (v[i][j + 1][k] - REAL(2.0) * v[i][j][k] + v[i][j - 1][k]) +
                       REAL(0.125) * (v[i][j][k + 1] - REAL(2.0) * v[i][j][k] + v[i][j][k - 1]) +
                       v[i][j][k];
  }
#pragma endscop
}

int main(void) {
  real (*u)[N][N] = randoms(N * N * N);
  real (*v)[N][N] = randoms(N * N * N);

  kernel(STEPS, N, u, v);
  REPORT(u, N);
  REPORT(v, N);
  return 0;
}
