/* 5-point Jacobi stencil, from u to v and back in each step. */
#include "harness.h"

#define STEPS PICK(20, 40, 100, 500, 1000)
#define N PICK(30, 90, 250, 1300, 2800)

NOINLINE static void kernel(int steps, int n, real MAT(u, N, N), real MAT(v, N, N)) {
  int t, i, j;

#pragma scop
  for (t = 0; t < STEPS_; t++) {
    for (i = 1; i < N_ - 1; i++)
      for (j = 1; j < N_ - 1; j++)
        v[i][j] = REAL(0.2) * (u[i][j] + u[i][j - 1] + u[i][j + 1] + u[i + 1][j] + u[i - 1][j]);
    for (i = 1; i < N_ - 1; i++)
      for (j = 1; j < N_ - 1; j++)
        u[i][j] = REAL(0.2) * (v[i][j] + v[i][j - 1] + v[i][j + 1] + v[i + 1][j] + v[i - 1][j]);
  }
#pragma endscop
}

int main(void) {
  real (*u)[N] = randoms(N * N);
  real (*v)[N] = randoms(N * N);

  kernel(STEPS, N, u, v);
  REPORT(u, N);
  REPORT(v, N);
  return 0;
}
