/* Solves the lower triangular system low sol = rhs by forward substitution. */
#include "harness.h"

#define N PICK(40, 120, 400, 2000, 4000)

NOINLINE static void kernel(int n, real MAT(low, N, N), real VEC(rhs, N),
                            real VEC(sol, N)) {
  int i, j;

#pragma scop
  for (i = 0; i < N_; i++) {
    sol[i] = rhs[i];
    for (j = 0; j < i; j++)
      sol[i] -= low[i][j] * sol[j];
    sol[i] = sol[i] / low[i][i];
  }
#pragma endscop
}

int main(void) {
  real (*low)[N] = dominant(N, N);
  real *rhs = randoms(N);
  real *sol = randoms(N);

  kernel(N, low, rhs, sol);
  REPORT(sol, N);
  return 0;
}
