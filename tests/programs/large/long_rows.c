/* Passes over matrices whose rows are long enough to be fetched ahead, and some whose rows are not. */
#include "../../check.h"

enum { ROWS = 203, COLUMNS = 1301 };

static double matrix[ROWS * COLUMNS], u[ROWS], v[COLUMNS], y[ROWS];
static float singles[ROWS][COLUMNS], x[COLUMNS], z[ROWS];

static void update(int m, int n, double a[m][n]) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 1; j < n; j++)
      a[i][j] += u[i] * v[j];
#pragma endscop
}

static void sums(int m, int n, double a[m][n]) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 2; j < n; j++)
      y[i] += a[i][j] * v[j];
#pragma endscop
}

static void both(int m, int n) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      singles[i][j] = singles[i][j] * 0.5f - z[i] * x[j];
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      z[i] += singles[i][j] * x[j] * 0.001f;
#pragma endscop
}

int main(void) {
  FILL(double, matrix, 0.013);
  FILL(double, u, 0.7);
  FILL(double, v, 0.011);
  FILL(float, singles, 0.017);
  FILL(float, x, 0.003);
  FILL(float, z, 0.05);
  for (int m = ROWS, n = COLUMNS; n > 0; m--, n -= 129) {
    update(m, n, (void *)matrix), sums(m, n, (void *)matrix), both(m, n);
    SHOW(matrix), SHOW(y), SHOW(singles), SHOW(z);
  }
  return 0;
}
