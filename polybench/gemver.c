/* A rank-two update and two matrix-vector products: a += c d' + e f', then
   x += beta a' g + shift, then y += alpha a x. */
#include "harness.h"

#define N PICK(40, 120, 400, 2000, 4000)

NOINLINE static void kernel(int n, real alpha, real beta, real MAT(a, N, N), real VEC(c, N),
                            real VEC(d, N), real VEC(e, N), real VEC(f, N), real VEC(g, N),
                            real VEC(shift, N), real VEC(x, N), real VEC(y, N)) {
  int i, j;

#pragma scop
  for (i = 0; i < N_; i++)
    for (j = 0; j < N_; j++)
      a[i][j] = a[i][j] + c[i] * d[j] + e[i] * f[j];
  for (i = 0; i < N_; i++)
    for (j = 0; j < N_; j++)
      x[i] = x[i] + beta * a[j][i] * g[j];
  for (i = 0; i < N_; i++)
    x[i] = x[i] + shift[i];
  for (i = 0; i < N_; i++)
    for (j = 0; j < N_; j++)
      y[i] = y[i] + alpha * a[i][j] * x[j];
#pragma endscop
}

int main(void) {
  real (*a)[N] = randoms(N * N);
  real *c = randoms(N);
  real *d = randoms(N);
  real *e = randoms(N);
  real *f = randoms(N);
  real *g = randoms(N);
  real *shift = randoms(N);
  real *x = randoms(N);
  real *y = randoms(N);

  kernel(N, REAL(1.3), REAL(0.7), a, c, d, e, f, g, shift, x, y);
  REPORT(a, N);
  REPORT(x, N);
  REPORT(y, N);
  return 0;
}
