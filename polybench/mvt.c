/* Products with a matrix and with its transpose: x += a u and y += a' v. */
#include "harness.h"

#define N PICK(40, 120, 400, 2000, 4000)

NOINLINE static void kernel(int n, real MAT(a, N, N), real VEC(u, N), real VEC(v, N),
                            real VEC(x, N), real VEC(y, N)) {
  int i, j;

#pragma scop
  for (i = 0; i < N_; i++)
    for (j = 0; j < N_; j++)
      x[i] = x[i] + a[i][j] * u[j];
  for (i = 0; i < N_; i++)
    for (j = 0; j < N_; j++)
      y[i] = y[i] + a[j][i] * v[j];
#pragma endscop
}

int main(void) {
  real (*a)[N] = randoms(N * N);
  real *u = randoms(N);
  real *v = randoms(N);
  real *x = randoms(N);
  real *y = randoms(N);

  kernel(N, a, u, v, x, y);
  REPORT(x, N);
  REPORT(y, N);
  return 0;
}
