/* QR factorisation by modified Gram-Schmidt: x = basis upper. Overwrites x. */
#include "harness.h"

#define M PICK(20, 60, 200, 1000, 2000)
#define N PICK(30, 80, 240, 1200, 2600)

NOINLINE static void kernel(int m, int n, real MAT(x, M, N), real MAT(basis, M, N),
                            real MAT(upper, N, N)) {
  int i, j, k;
  real squares;

#pragma scop
  for (k = 0; k < N_; k++) {
    squares = REAL(0.0);
    for (i = 0; i < M_; i++)
      squares += x[i][k] * x[i][k];
    upper[k][k] = SQRT(squares);
    for (i = 0; i < M_; i++)
      basis[i][k] = x[i][k] / upper[k][k];
    for (j = k + 1; j < N_; j++) {
      upper[k][j] = REAL(0.0);
      for (i = 0; i < M_; i++)
        upper[k][j] += basis[i][k] * x[i][j];
      for (i = 0; i < M_; i++)
        x[i][j] = x[i][j] - basis[i][k] * upper[k][j];
    }
  }
#pragma endscop
}

int main(void) {
  real (*x)[N] = dominant(M, N);
  real (*basis)[N] = randoms(M * N);
  real (*upper)[N] = zeros(N * N);

  kernel(M, N, x, basis, upper);
  REPORT(x, M);
  REPORT(basis, M);
  REPORT(upper, N);
  return 0;
}
