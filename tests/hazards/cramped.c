/* Under `ulimit -v` there is no room for the stacks of threads. */
#include <stdio.h>

#define N 400
static double a[N][N], c[N][N];

int main(void) {
  int n = N;
  for (int i = 0; i < N * N; i++)
    a[i / N][i % N] = i % 5;
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * a[k][j];
#pragma endscop
  printf("%g\n", c[7][9]);
  return 0;
}
