/* Sums along rows that keep their order, with one row in each lane of a vector. The lengths leave each kind of rest. */
#include "../check.h"

enum { ROWS = 67, COLUMNS = 131 };

static double matrix[ROWS][COLUMNS], x[COLUMNS], y[ROWS], centre[ROWS];
static float weights[ROWS * COLUMNS], other[ROWS][COLUMNS], input[COLUMNS], output[ROWS];
static short steps[COLUMNS];

static void scaled(int m, int n, double alpha) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      y[i] -= alpha * matrix[i][j] * x[j];
#pragma endscop
}

static void layer(int m, int n, float *restrict out, const float *restrict w) {
#pragma scop
  for (int i = 0; i < m; i++) {
    float sum = 0;
    for (int j = 0; j < n; j++)
      sum += w[i * n + j] * input[j];
    out[i] = sum;
  }
#pragma endscop
}

static void deviations(int m, int n) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 1; j < n; j++) {
      double d = (matrix[i][j] - centre[i]) / (j + 1);
      y[i] += d * d - matrix[i][j - 1];
    }
#pragma endscop
}

static void distances(int m, int n) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      double d = matrix[i][j] - x[j];
      y[i] += d * d * centre[i];
    }
#pragma endscop
}

/* Horner's rule, with a factor of another type that runs backwards. */
static void polynomials(int m, int n) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      output[i] = -output[i] * 0.5f + other[i][j] * steps[n - 1 - j];
#pragma endscop
}

static void triangles(int m) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 0; j <= 2 * i - 3; j++)
      y[i] += matrix[i][j] * x[j];
  for (int i = 0; i < m; i++)
    for (int j = i; j < COLUMNS; j++)
      output[i] -= other[i][j] * input[j];
#pragma endscop
}

/* These terms are rounded in two types. */
static void mixed(int m, int n) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      output[i] += other[i][j] * x[j];
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      y[i] += other[i][j] * input[j] + matrix[i][j];
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      output[i] += other[i][j] * (float)(i * 0.1 + j * 0.3);
#pragma endscop
}

int main(void) {
  FILL(double, matrix, 0.013);
  FILL(double, x, 0.7);
  FILL(double, centre, 0.011);
  FILL(float, weights, 0.013);
  FILL(float, other, 0.017);
  FILL(float, input, 0.3);
  FILL(short, steps, 1);
  for (int less = 0; less < 4; less++) {
    int m = ROWS - less, n = COLUMNS - less;
    scaled(m, n, 1.1), deviations(m, n), distances(m, n), layer(m, n, output, weights), polynomials(m, n), triangles(m), mixed(m, n);
    SHOW(y), SHOW(output);
  }
  return 0;
}
