/* Nests that share one team, with statements between them. */
#include "../../check.h"

enum { N = 420 };

static double first[N][N], second[N][N], x[N], y[N], row[N];

static double in_turns(int steps, int n) {
  double scale = 1;
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n; i++) {
      double sum = 0;
      for (int j = 0; j < n; j++)
        sum += first[i][j] * x[j];
      y[i] = sum / n;
    }
    scale = 1 / (1 + y[0] * y[0] + scale);
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        first[i][j] = scale * (second[j][i] + y[j]);
    for (int i = 1; i < n; i++)
      x[i] = 0.5 * (x[i - 1] + first[n - 1][i]);
  }
#pragma endscop
  return scale;
}

/* The late steps have too little work for threads. */
static void shrinking(int n) {
#pragma scop
  for (int k = 0; k < n; k++) {
    for (int j = 0; j < n; j++)
      row[j] = second[k][j] / 64 + second[n - 1][n - 1 - j] / 512;
    for (int i = k + 1; i < n; i++)
      for (int j = k; j < n; j++)
        second[i][j] = 0.5 * second[i][j] - row[j] * row[n - 1 - j];
  }
#pragma endscop
}

int main(void) {
  FILL(double, first, 0.013);
  FILL(double, second, 0.007);
  FILL(double, x, 0.3);
  for (int n = N; n > 0; n -= 190) {
    printf("%a\n", in_turns(30, n));
    shrinking(n);
    SHOW(first), SHOW(second), SHOW(x), SHOW(y), SHOW(row);
  }
  return 0;
}
