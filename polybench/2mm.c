/* Two chained matrix products: out = (alpha a b) c + beta out. */
#include "harness.h"

#define M PICK(16, 40, 180, 800, 1600)
#define N PICK(18, 50, 190, 900, 1800)
#define P PICK(22, 70, 210, 1100, 2200)
#define Q PICK(24, 80, 220, 1200, 2400)

NOINLINE static void kernel(int m, int n, int p, int q, real alpha, real beta,
                            real MAT(a, M, P), real MAT(b, P, N), real MAT(c, N, Q),
                            real MAT(ab, M, N), real MAT(out, M, Q)) {
  int i, j, k;

#pragma scop
  for (i = 0; i < M_; i++)
    for (j = 0; j < N_; j++) {
      ab[i][j] = REAL(0.0);
      for (k = 0; k < P_; k++)
        ab[i][j] += alpha * a[i][k] * b[k][j];
    }
  for (i = 0; i < M_; i++)
    for (j = 0; j < Q_; j++) {
      out[i][j] *= beta;
      for (k = 0; k < N_; k++)
        out[i][j] += ab[i][k] * c[k][j];
    }
#pragma endscop
}

int main(void) {
  real (*a)[P] = randoms(M * P);
  real (*b)[N] = randoms(P * N);
  real (*c)[Q] = randoms(N * Q);
  real (*ab)[N] = randoms(M * N);
  real (*out)[Q] = randoms(M * Q);

  kernel(M, N, P, Q, REAL(1.3), REAL(0.7), a, b, c, ab, out);
  REPORT(ab, M);
  REPORT(out, M);
  return 0;
}
