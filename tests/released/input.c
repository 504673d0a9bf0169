/* The other files here were written from this one by release f27e823, and must never change. */
#include <stdio.h>

#define N 160

static double a[N][N], b[N][N], c[N][N];

static void kernel(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i][k] * b[k][j];
      c[i][j] = sum;
    }
  for (int t = 0; t < 40; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        c[i][j] = (c[i - 1][j] + c[i][j] + c[i + 1][j]) / 3;
#pragma endscop
}

int main(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      a[i][j] = (i * 7 + j) % 13 / 8.0;
      b[i][j] = (i + j * 5) % 11 / 3.0;
    }
  kernel(N);
  printf("%a %a\n", c[1][1], c[N / 2][N - 2]);
  return 0;
}
