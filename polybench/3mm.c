/* Three matrix products: out = (a b) (c d). */
#include "harness.h"

#define M PICK(16, 40, 180, 800, 1600)
#define N PICK(18, 50, 190, 900, 1800)
#define P PICK(20, 60, 200, 1000, 2000)
#define Q PICK(22, 70, 210, 1100, 2200)
#define R PICK(24, 80, 220, 1200, 2400)

NOINLINE static void kernel(int m, int n, int p, int q, int r, real MAT(a, M, P),
                            real MAT(b, P, N), real MAT(c, N, R), real MAT(d, R, Q),
                            real MAT(ab, M, N), real MAT(cd, N, Q), real MAT(out, M, Q)) {
  int i, j, k;

#pragma scop
  for (i = 0; i < M_; i++)
    for (j = 0; j < N_; j++) {
      ab[i][j] = REAL(0.0);
      for (k = 0; k < P_; k++)
        ab[i][j] += a[i][k] * b[k][j];
    }
  for (i = 0; i < N_; i++)
    for (j = 0; j < Q_; j++) {
      cd[i][j] = REAL(0.0);
      for (k = 0; k < R_; k++)
        cd[i][j] += c[i][k] * d[k][j];
    }
  for (i = 0; i < M_; i++)
    for (j = 0; j < Q_; j++) {
      out[i][j] = REAL(0.0);
      for (k = 0; k < N_; k++)
        out[i][j] += ab[i][k] * cd[k][j];
    }
#pragma endscop
}

int main(void) {
  real (*a)[P] = randoms(M * P);
  real (*b)[N] = randoms(P * N);
  real (*c)[R] = randoms(N * R);
  real (*d)[Q] = randoms(R * Q);
  real (*ab)[N] = randoms(M * N);
  real (*cd)[Q] = randoms(N * Q);
  real (*out)[Q] = randoms(M * Q);

  kernel(M, N, P, Q, R, a, b, c, d, ab, cd, out);
  REPORT(ab, M);
  REPORT(cd, N);
  REPORT(out, M);
  return 0;
}
