/* Stencils whose tiles run in parts of a few rows. */
#include "../../check.h"

enum { M = 301, N = 903 };

static double height[M][N], across[M][N], down[M][N];
static float planes[2][M][N];

static void staggered(int steps, int m, int n) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < m; i++)
      for (int j = 0; j < n; j++)
        down[i][j] -= 0.1 * (height[i][j] - height[i - 1][j]);
    for (int i = 0; i < m; i++)
      for (int j = 1; j < n; j++)
        across[i][j] -= 0.1 * (height[i][j] - height[i][j - 1]);
    for (int i = 0; i < m - 1; i++)
      for (int j = 0; j < n - 1; j++)
        height[i][j] -= 0.2 * (down[i + 1][j] - down[i][j] + across[i][j + 1] - across[i][j]);
  }
#pragma endscop
}

static void in_turns(int steps, int m, int n) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < m - 1; i++)
      for (int j = 1; j < n - 1; j++)
        planes[(t + 1) % 2][i][j] =
            0.25f * (planes[t % 2][i - 1][j] + planes[t % 2][i + 1][j] + planes[t % 2][i][j - 1] + planes[t % 2][i][j + 1]);
#pragma endscop
}

int main(void) {
  FILL(double, height, 0.013);
  FILL(float, planes, 0.7);
  for (int steps = 41, m = M, n = N; m > 0; steps -= 9, m -= 99, n -= 291) {
    staggered(steps, m, n), in_turns(steps, m, n);
    SHOW(height), SHOW(across), SHOW(down), SHOW(planes);
  }
  return 0;
}
