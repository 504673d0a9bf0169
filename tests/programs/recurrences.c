/* Loops that pass values from one iteration to the next, rings, and matrices that are read once. */
#include <math.h>

#include "../check.h"

static float cost[41][43], signal[43];
static double u[41][43], w[41][43], left[43], right[43], rows[41];

static void warp(int m, int n) {
#pragma scop
  for (int i = 1; i < m; i++)
    for (int j = n - 3; j >= 0; j--)
      cost[i][j] = fminf(cost[i - 1][j + 1], fmaxf(cost[i][j + 1], signal[j])) + 0.5f * cost[i][j + 2];
#pragma endscop
}

static void ring(int steps, int m) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < m; i++)
      for (int j = 1; j < 43; j++)
        w[i][j] = 0.3 * (u[i == 0 ? m - 1 : i - 1][j] + u[i == m - 1 ? 0 : i + 1][j] + u[i][j - 1]);
    for (int i = m - 1; i >= 0; i--)
      for (int j = 1; j < 43; j++)
        u[i][j] = w[i][j];
  }
#pragma endscop
}

static void twice(int m, int n) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      rows[i] += u[i][j] * left[j];
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      right[j] += u[i][j] * rows[i];
#pragma endscop
}

int main(void) {
  FILL(float, cost, 0.3);
  FILL(float, signal, 0.7);
  FILL(double, u, 0.1);
  FILL(double, left, 0.9);
  signal[5] = cost[0][9] = NAN;
  for (int m = 41; m > 0; m = m > 39 ? m - 1 : m / 3) {
    warp(m, m + 2);
    SHOW(cost);
    ring(11, m);
    SHOW(u);
    twice(m, m + 1);
    SHOW(right);
  }
}
