/* A matrix and then its transpose applied to a vector: out = a' (a v). */
#include "harness.h"

#define M PICK(38, 116, 390, 1900, 1800)
#define N PICK(42, 124, 410, 2100, 2200)

NOINLINE static void kernel(int m, int n, real MAT(a, M, N), real VEC(v, N),
                            real VEC(av, M), real VEC(out, N)) {
  int i, j;

#pragma scop
  for (i = 0; i < N_; i++)
    out[i] = REAL(0.0);
  for (i = 0; i < M_; i++) {
    av[i] = REAL(0.0);
    for (j = 0; j < N_; j++)
      av[i] = av[i] + a[i][j] * v[j];
    for (j = 0; j < N_; j++)
      out[j] = out[j] + a[i][j] * av[i];
  }
#pragma endscop
}

int main(void) {
  real (*a)[N] = randoms(M * N);
  real *v = randoms(N);
  real *av = randoms(M);
  real *out = randoms(N);

  kernel(M, N, a, v, av, out);
  REPORT(av, M);
  REPORT(out, N);
  return 0;
}
