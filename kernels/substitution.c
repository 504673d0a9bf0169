/* Back substitution with an upper triangle and many right-hand sides. */
#include "../polybench/harness.h"

#define M PICK(30, 80, 300, 1400, 2600)
#define N PICK(25, 70, 280, 1200, 2400)

NOINLINE static void kernel(int m, int n, real u[m][m], real x[m][n]) {
#pragma scop
  for (int i = m - 1; i >= 0; i--)
    for (int j = 0; j < n; j++) {
      real rest = x[i][j];
      for (int k = m - 1; k > i; k--)
        rest -= u[i][k] * x[k][j];
      x[i][j] = rest / u[i][i];
    }
#pragma endscop
}

int main(void) {
  real (*x)[N] = randoms(M * N);

  kernel(M, N, dominant(M, M), x);
  REPORT(x, M);
  return 0;
}
