/* Steps in which one row and one column feed all others. Negative diagonals make the pivots change. */
#include "../check.h"

static void paths(int n, int d[40][40]) {
#pragma scop
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        d[i][j] = (d[i][j] < d[i][k] + d[k][j] ? d[i][j] : d[i][k] + d[k][j]) % 1000;
#pragma endscop
}

static void backwards(int n, int m, unsigned u[40][40]) {
#pragma scop
  for (int k = m - 1; k >= 2; k--)
    for (int i = n - 1; i >= 0; i--)
      for (int j = 1; j < n; j++)
        u[i][j] = 3 * u[i][j] + u[i][k] * u[k][j] + u[k][j - 1];
#pragma endscop
}

static void columns(int n, unsigned u[40][40]) {
#pragma scop
  for (int i = n - 1; i >= 0; i--)
    for (int j = i + 1; j < n; j++)
      for (int k = i; k < j; k++)
        u[i][j] = 5 * u[i][j] + u[i][k] * u[k + 1][j];
#pragma endscop
}

int main(void) {
  static int d[40][40];
  static unsigned u[40][40];
  for (int n = 1; n <= 40; n += 13) {
    FILL(int, d, 1);
    for (int i = 0; i < 40; i += 3)
      d[i][i] = -2;
    FILL(unsigned, u, 1);
    paths(n, d);
    backwards(n, 41 - n, u);
    SHOW(u);
    FILL(unsigned, u, 1);
    columns(n, u);
    SHOW(d);
    SHOW(u);
  }
}
