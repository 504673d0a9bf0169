/* 9-point Gauss-Seidel stencil, in place. */
#include "harness.h"

#define STEPS PICK(20, 40, 100, 500, 1000)
#define N PICK(40, 120, 400, 2000, 4000)

NOINLINE static void kernel(int steps, int n, real MAT(u, N, N)) {
  int t, i, j;

#pragma scop
  for (t = 0; t < STEPS_; t++)
    for (i = 1; i < N_ - 1; i++)
      for (j = 1; j < N_ - 1; j++)
        u[i][j] = (u[i - 1][j - 1] + u[i - 1][j] + u[i - 1][j + 1] +
                   u[i][j - 1] + u[i][j] + u[i][j + 1] +
                   u[i + 1][j - 1] + u[i + 1][j] + u[i + 1][j + 1]) / REAL(9.0);
#pragma endscop
}

int main(void) {
  real (*u)[N] = randoms(N * N);

  kernel(STEPS, N, u);
  REPORT(u, N);
  return 0;
}
