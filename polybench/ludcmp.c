/* Solves a sol = rhs by LU factorisation in place, then forward and back
   substitution. */
#include "harness.h"

#define N PICK(40, 120, 400, 2000, 4000)

NOINLINE static void kernel(int n, real MAT(a, N, N), real VEC(rhs, N), real VEC(mid, N),
                            real VEC(sol, N)) {
  int i, j, k;
  real rest;

#pragma scop
  for (i = 0; i < N_; i++) {
    for (j = 0; j < i; j++) {
      rest = a[i][j];
      for (k = 0; k < j; k++)
        rest -= a[i][k] * a[k][j];
      a[i][j] = rest / a[j][j];
    }
    for (j = i; j < N_; j++) {
      rest = a[i][j];
      for (k = 0; k < i; k++)
        rest -= a[i][k] * a[k][j];
      a[i][j] = rest;
    }
  }
  for (i = 0; i < N_; i++) {
    rest = rhs[i];
    for (j = 0; j < i; j++)
      rest -= a[i][j] * mid[j];
    mid[i] = rest;
  }
  for (i = N_ - 1; i >= 0; i--) {
    rest = mid[i];
    for (j = i + 1; j < N_; j++)
      rest -= a[i][j] * sol[j];
    sol[i] = rest / a[i][i];
  }
#pragma endscop
}

int main(void) {
  real (*a)[N] = dominant(N, N);
  real *rhs = randoms(N);
  real *mid = randoms(N);
  real *sol = randoms(N);

  kernel(N, a, rhs, mid, sol);
  REPORT(a, N);
  REPORT(mid, N);
  REPORT(sol, N);
  return 0;
}
