/* Multiplies the last axis of the tensor x by the matrix basis, in place. */
#include "harness.h"

#define M PICK(10, 25, 50, 150, 250)
#define N PICK(8, 20, 40, 140, 220)
#define P PICK(12, 30, 60, 160, 270)

NOINLINE static void kernel(int m, int n, int p, real CUBE(x, M, N, P),
                            real MAT(basis, P, P), real VEC(row, P)) {
  int i, j, k, l;

#pragma scop
  for (i = 0; i < M_; i++)
    for (j = 0; j < N_; j++) {
      for (k = 0; k < P_; k++) {
        row[k] = REAL(0.0);
        for (l = 0; l < P_; l++)
          row[k] += x[i][j][l] * basis[l][k];
      }
      for (k = 0; k < P_; k++)
        x[i][j][k] = row[k];
    }
#pragma endscop
}

int main(void) {
  real (*x)[N][P] = randoms(M * N * P);
  real (*basis)[P] = randoms(P * P);
  real *row = randoms(P);

  kernel(M, N, P, x, basis, row);
  REPORT(x, M);
  REPORT(row, P);
  return 0;
}
