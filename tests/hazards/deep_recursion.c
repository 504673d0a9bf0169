/* Each level has little room on the stack. */
#include <stdio.h>

#define N 40
static double a[N][N], c[N][N];

static void descend(int depth, int n) {
  if (depth > 0)
    descend(depth - 1, n);
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * a[k][j];
#pragma endscop
}

int main(void) {
  for (int i = 0; i < N * N; i++)
    a[i / N][i % N] = i % 5;
  descend(2000, N);
  printf("%g\n", c[7][9]);
  return 0;
}
