/* Cholesky factor of a symmetric positive definite matrix, written over its
   lower triangle. */
#include "harness.h"

#define N PICK(40, 120, 400, 2000, 4000)

NOINLINE static void kernel(int n, real MAT(s, N, N)) {
  int i, j, k;

#pragma scop
  for (i = 0; i < N_; i++) {
    for (j = 0; j < i; j++) {
      for (k = 0; k < j; k++)
        s[i][j] -= s[i][k] * s[j][k];
      s[i][j] /= s[j][j];
    }
    for (k = 0; k < i; k++)
      s[i][i] -= s[i][k] * s[i][k];
    s[i][i] = SQRT(s[i][i]);
  }
#pragma endscop
}

int main(void) {
  real (*s)[N] = dominant(N, N);

  for (int i = 0; i < N; i++)
    for (int j = 0; j < i; j++)
      s[j][i] = s[i][j];

  kernel(N, s);
  REPORT(s, N);
  return 0;
}
