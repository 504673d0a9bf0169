/* Sum of two matrix-vector products: out = alpha a v + beta b v. */
#include "harness.h"

#define N PICK(30, 90, 250, 1300, 2800)

NOINLINE static void kernel(int n, real alpha, real beta, real MAT(a, N, N),
                            real MAT(b, N, N), real VEC(v, N), real VEC(av, N),
                            real VEC(out, N)) {
  int i, j;

#pragma scop
  for (i = 0; i < N_; i++) {
    av[i] = REAL(0.0);
    out[i] = REAL(0.0);
    for (j = 0; j < N_; j++) {
      av[i] = a[i][j] * v[j] + av[i];
      out[i] = b[i][j] * v[j] + out[i];
    }
    out[i] = alpha * av[i] + beta * out[i];
  }
#pragma endscop
}

int main(void) {
  real (*a)[N] = randoms(N * N);
  real (*b)[N] = randoms(N * N);
  real *v = randoms(N);
  real *av = randoms(N);
  real *out = randoms(N);

  kernel(N, REAL(1.3), REAL(0.7), a, b, v, av, out);
  REPORT(av, N);
  REPORT(out, N);
  return 0;
}
