/* Helpers are inlined with their conversions, and only where their names mean the same. */
#include "../check.h"
#include "helpers.h"

#define N 40

static int bias = 7, calls;
static double later(double x);

static int clamp(int v, int low, int high) {
  if (v < low)
    return low;
  if (v > high)
    v = high;
  return v;
}

static unsigned char low_byte(short v) { return v + 200; }
static float third(float v) { return v / 3; }
static int at(int row, int column, int width) { return row * width + column; }
static int biased(int v) { return v + bias; }
static int counted(int v) { return v + calls++; }
static int factorial(int v) { return v < 2 ? 1 : v * factorial(v - 1); }

static void axpy(int n, double by, const double *x, double *y) {
  if (n < 2)
    return;
  for (int i = 0; i < n; i++)
    y[i] += by * x[i];
}

static void transposed(int n, double to[n][n], double from[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      to[i][j] += from[j][i];
}

static double dot(int n, const double *x, const double *y) {
  double sum = 0;
  while (n-- > 0)
    sum += *x++ * *y++;
  return sum;
}

static void swap(double *x, double *y) {
  double kept = *x;
  *x = *y;
  *y = kept;
}

static void values(int n, double a[N][N], double b[N][N], int *flat) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      b[i][j] = a[clamp(i - 2, 0, n - 1)][j] + low_byte(a[i][j] * 100) + third(a[j][i]) + later(i);
      flat[at(i, j, n)] = amplified(biased(j));
    }
#pragma endscop
}

static void statements(int n, double by, double a[n][n], double b[n][n]) {
#pragma scop
  for (int i = 0; i < n; i++)
    axpy(n - 1, by, &a[i][1], b[i]);
  transposed(n, a, b);
  for (int i = 0; i < n; i++)
    swap(&a[i][0], &b[i][1]);
#pragma endscop
}

static void kept(int n, int bias, double a[N][N], double b[N][N]) {
#pragma scop
  for (int i = 0; i < n; i++) {
    double first = 2 * dot(n, a[i], a[0]), second = first + 1;
    b[i][0] = biased(bias) + second;
    b[i][1] = counted(i);
    b[i][2] = factorial(i % 6) + clamp(calls++, 3, 9);
    swap(&first, &second);
    b[i][3] = first - second;
  }
#pragma endscop
}

static double later(double x) { return x * x + bias; }

int main(void) {
  static double a[N][N], b[N][N];
  static int flat[N * N];
  FILL(double, a, 0.5);
  values(37, a, b, flat);
  statements(N, 0.75, a, b);
  SHOW(b);
  kept(30, 1000, a, b);
  SHOW(a), SHOW(b), SHOW(flat), SHOW(calls);
  return 0;
}
