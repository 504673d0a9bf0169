/* A tensor contraction from coupled-cluster theory: c[a][b][i][j] += t[a][e][i][m] v[m][b][e][j]. */
#include "../polybench/harness.h"

#define N PICK(6, 10, 20, 36, 56)

NOINLINE static void kernel(real t[N][N][N][N], real v[N][N][N][N], real c[N][N][N][N]) {
#pragma scop
  for (int a = 0; a < N; a++)
    for (int b = 0; b < N; b++)
      for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
          for (int e = 0; e < N; e++)
            for (int m = 0; m < N; m++)
              c[a][b][i][j] += t[a][e][i][m] * v[m][b][e][j];
#pragma endscop
}

int main(void) {
  real (*c)[N][N][N] = randoms(N * N * N * N);
  void *t = randoms(N * N * N * N);

  kernel(t, randoms(N * N * N * N), c);
  REPORT(c, N);
  return 0;
}
