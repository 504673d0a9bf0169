/* OpenMP allows no team in a loop that it vectorises. */
#include <stdio.h>

#define N 300
static double a[N][N], c[N][N];

int main(void) {
  int n = N;
  for (int i = 0; i < N * N; i++)
    a[i / N][i % N] = i % 5;
#pragma omp simd
  for (int once = 0; once < 1; once++) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * a[k][j];
#pragma endscop
  }
  printf("%g\n", c[7][9]);
  return 0;
}
