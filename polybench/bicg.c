/* The two products of a biconjugate gradient step: ua = u' a and av = a v. */
#include "harness.h"

#define M PICK(38, 116, 390, 1900, 1800)
#define N PICK(42, 124, 410, 2100, 2200)

NOINLINE static void kernel(int m, int n, real MAT(a, N, M), real VEC(u, N), real VEC(v, M),
                            real VEC(ua, M), real VEC(av, N)) {
  int i, j;

#pragma scop
  for (i = 0; i < M_; i++)
    ua[i] = REAL(0.0);
  for (i = 0; i < N_; i++) {
    av[i] = REAL(0.0);
    for (j = 0; j < M_; j++) {
      ua[j] = ua[j] + u[i] * a[i][j];
      av[i] = av[i] + a[i][j] * v[j];
    }
  }
#pragma endscop
}

int main(void) {
  real (*a)[M] = randoms(N * M);
  real *u = randoms(N);
  real *v = randoms(M);
  real *ua = randoms(M);
  real *av = randoms(N);

  kernel(M, N, a, u, v, ua, av);
  REPORT(ua, M);
  REPORT(av, N);
  return 0;
}
