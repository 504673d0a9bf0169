/* Arrays of pointers are optimised when their rows are distinct. */
#include "../check.h"

static void product(int n, double **c, double **a, const double *x) {
#pragma scop
  for (int i = 0; i < n; i++) {
    double *row = c[i];
    for (int j = 0; j < n; j++)
      row[j] += a[i][j] * x[j] + a[j][i];
  }
#pragma endscop
}

static void triangle(int n, double *rows[]) {
#pragma scop
  for (int i = 1; i < n; i++)
    for (int j = 0; j < i; j++)
      rows[i][j] += rows[i - 1][j];
#pragma endscop
}

static void only_if_wanted(int n, const double *wanted, double **out) {
#pragma scop
  for (int i = 0; i < n; i++)
    if (wanted[i] < 0)
      out[i][0] = 1;
#pragma endscop
}

int main(void) {
  static double store[90][40], x[40], packed[820];
  double *c[40], *a[40], *lower[40];
  FILL(double, store, 0.5);
  FILL(double, x, 0.25);
  FILL(double, packed, 1);
  for (int i = 0; i < 40; i++)
    c[i] = store[i * 7 % 40 * 2], a[i] = store[i % 5 * 2 + 1], lower[i] = packed + i * (i + 1) / 2;
  product(0, NULL, NULL, NULL);
  product(40, c, a, x);
  product(40, c, a, c[17]);
  product(40, c, c, x);
  c[31] = c[2] + 39;
  product(40, c, a, x);
  triangle(40, lower);
  only_if_wanted(40, x, NULL);
  SHOW(store), SHOW(packed);
  return 0;
}
