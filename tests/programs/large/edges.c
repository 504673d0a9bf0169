/* Stencils that start concurrently: with statements for their edges, along a line, and in space. */
#include "../../check.h"

enum { M = 233, N = 611, LINE = 60013, SIDE = 56 };

static double heat[M * N], next[M * N], square[N][N], other[N][N], field[LINE], flux[LINE];
static float cube[2][SIDE][SIDE][SIDE];

static void insulated(int steps, int m, int n, double *restrict u, double *restrict v) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < m - 1; i++)
      for (int j = 1; j < n - 1; j++)
        v[i * n + j] = 0.25 * (u[i * n + j - 1] + u[i * n + j + 1] + u[(i - 1) * n + j] + u[(i + 1) * n + j]);
    for (int i = 1; i < m - 1; i++)
      for (int j = 1; j < n - 1; j++)
        u[i * n + j] = v[i * n + j];
    for (int j = 0; j < n; j++) {
      u[j] = u[n + j];
      u[(m - 1) * n + j] = u[(m - 2) * n + j];
    }
    for (int i = 0; i < m; i++) {
      u[i * n] = u[i * n + 1];
      u[i * n + n - 1] = u[i * n + n - 2];
    }
  }
#pragma endscop
}

static void with_constant_sizes(void) {
#pragma scop
  for (int t = 0; t < 45; t++) {
    for (int i = 1; i < N - 1; i++)
      for (int j = 1; j < N - 1; j++)
        other[i][j] = 0.25 * (square[i][j - 1] + square[i][j + 1] + square[i - 1][j] + square[i + 1][j]);
    for (int i = 1; i < N - 1; i++)
      for (int j = 1; j < N - 1; j++)
        square[i][j] = other[i][j];
    for (int j = 0; j < N; j++)
      square[N - 1][j] = square[N - 2][j];
    for (int i = 0; i < N; i++)
      square[i][N - 1] = square[i][N - 2];
  }
#pragma endscop
}

static void along_a_line(int steps, int n, double *restrict u, double *restrict v) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    u[0] = 0.1 * t;
    for (int i = 0; i < n - 1; i++)
      v[i] += 0.5 * (u[i + 1] - u[i]);
    v[n - 1] = v[n - 2];
    for (int i = 1; i < n; i++)
      u[i] += 0.5 * (v[i] - v[i - 1]);
  }
#pragma endscop
}

static void in_space(int steps, int n) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        for (int k = 1; k < n - 1; k++)
          cube[(t + 1) % 2][i][j][k] = 0.16f * (cube[t % 2][i - 1][j][k] + cube[t % 2][i + 1][j][k] + cube[t % 2][i][j - 1][k] +
                                                cube[t % 2][i][j + 1][k] + cube[t % 2][i][j][k - 1] + cube[t % 2][i][j][k + 1]);
#pragma endscop
}

int main(void) {
  static const int sizes[][3] = {{67, M, N}, {3, M, N}, {400, 19, N}, {200, M, 70}, {9000, 2, N}, {9000, M, 2}};
  FILL(double, heat, 0.013);
  FILL(double, square, 0.3);
  FILL(double, field, 0.05);
  FILL(float, cube, 0.7);
  for (int at = 0; at < 6; at++) {
    insulated(sizes[at][0], sizes[at][1], sizes[at][2], heat, next);
    along_a_line(sizes[at][0] % 1000, at < 2 ? LINE : 9001, field, flux);
    in_space(sizes[at][0] % 100, SIDE - 7 * at);
    SHOW(heat), SHOW(next), SHOW(field), SHOW(flux), SHOW(cube);
  }
  with_constant_sizes();
  SHOW(square), SHOW(other);
  return 0;
}
