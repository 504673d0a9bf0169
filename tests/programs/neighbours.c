/* Sweeps that store aligned vectors, and take their neighbours along a row from registers. */
#include "../check.h"

enum { ROWS = 24, COLUMNS = 701 };

static double a[ROWS * COLUMNS], b[ROWS * COLUMNS], c[ROWS * COLUMNS], d[ROWS * COLUMNS];
static float planes[2][ROWS][COLUMNS], line[ROWS * COLUMNS], other[ROWS * COLUMNS];
static unsigned from[ROWS][COLUMNS], to[ROWS][COLUMNS];

/* The second store reads the first, and a variable of the iteration. */
static void two_fields(int steps, int rows, int n, double *u, double *v, double *next_u, double *next_v) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < rows - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        double rate = u[i * n + j] * v[i * n + j];
        next_u[i * n + j] = 0.3 * (u[i * n + j - 1] + u[i * n + j + 1] + u[(i - 1) * n + j]) - 0.01 * rate;
        rate -= v[i * n + j + 1];
        next_v[i * n + j] += 0.01 * (rate - next_u[i * n + j] + -v[i * n + j - 1]);
      }
    for (int i = 1; i < rows - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        u[i * n + j] = next_u[i * n + j];
        v[i * n + j] = 0.5 * next_v[i * n + j];
      }
  }
#pragma endscop
}

/* Its neighbours are more than a vector away, and its constants have other types than its elements. */
static void far_and_one_sided(int steps, int n, int weight) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < ROWS; i++)
      for (int j = 17; j < n - 3; j++)
        planes[(t + 1) % 2][i][j] = (planes[t % 2][i][j - 17] - planes[t % 2][i][j - 2]) * 0.25f +
                                    weight * (planes[t % 2][i - 1][j + 1] - planes[t % 2][i - 1][j + 3]) * -0.125f;
#pragma endscop
}

/* The first computes in `double`, so only the second has vectors of one type. */
static void along_a_line(int steps, int n, float *x, float *y) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      y[i] = 0.3 * (x[i - 1] + x[i]) + x[i + 1] * 0.4;
    for (int i = 1; i < n - 1; i++)
      x[i] = 0.5f * (y[i - 1] + y[i + 1]);
  }
#pragma endscop
}

static void integers(int steps, int n) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < ROWS; i++)
      for (int j = 2; j < n - 1; j++)
        to[i][j] = 3 * from[i][j - 2] - from[i][j + 1] + t;
    for (int i = 0; i < ROWS; i++)
      for (int j = 2; j < n - 1; j++)
        from[i][j] += to[i][j] * to[i][j - 1];
  }
#pragma endscop
}

int main(void) {
  static const int widths[] = {COLUMNS, 700, 695, 300, 150, 131, 67, 21, 3};
  FILL(double, a, 0.01);
  FILL(double, b, 0.002);
  FILL(float, planes, 0.2);
  FILL(float, line, 0.2);
  FILL(unsigned, from, 1);
  for (int at = 0; at < 9; at++) {
    two_fields(9, ROWS - 1, widths[at], a + at, b, c + at % 3, d + 1);
    far_and_one_sided(11, widths[at], 3);
    along_a_line(40, (ROWS - 1) * widths[at], line + at, other + 5);
    integers(9, widths[at]);
    SHOW(a), SHOW(b), SHOW(c), SHOW(d), SHOW(planes), SHOW(line), SHOW(other), SHOW(from), SHOW(to);
  }
}
