/* Flat subscripts get their dimensions back. The fallback runs where rows overlap. */
#include "../check.h"

static void product(int n, int m, int pitch, const double *a, const double *b, double *c) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < n; k++)
        c[i * pitch + j] += a[n * i + k] * b[j + m * k];
#pragma endscop
}

static void cube(size_t n, size_t m, size_t p, const float *in, float *out) {
#pragma scop
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < m; j++)
      for (size_t k = 0; k < p; k++)
        out[(i * m + j) * p + k] = in[i * m * p + p * j + k] + in[(n - 1 - i) * m * p + k];
#pragma endscop
}

static void neighbours(int n, int w, const int *in, int *out) {
#pragma scop
  for (int i = 1; i <= n; i++)
    for (int j = 1; j <= w; j++) {
      int at = i * (w + 2) + j;
      out[at] = in[at - 1] + in[at + w + 2] - in[at - (w + 2)] + out[at - w - 2];
    }
  for (int j = 0; j < w + 2; j++)
    out[j] = out[n * (w + 2) + w + 1 - j];
#pragma endscop
}

static void pairs(unsigned n, unsigned m, float *z) {
#pragma scop
  for (unsigned i = 0; i < n; i++)
    for (unsigned j = 0; j < m; j++)
      z[2 * (i * m + j)] += z[2 * (i * m + j) + 1];
#pragma endscop
}

static void constant_pitch(int n, int m, int *a) {
#pragma scop
  for (int i = 1; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * 50 + j] += a[(i - 1) * 50 + j] % 1000 * 3;
#pragma endscop
}

static void row_pointer(int n, int m, int offset, double *a, const double *x) {
#pragma scop
  for (int i = 0; i < n; i++) {
    double *row = a + offset + i * m;
    for (int j = 0; j < m; j++)
      row[j] += *(x + j) * i;
  }
#pragma endscop
}

static void cleared_first(int n, int m, int size, int a[restrict 6000]) {
#pragma scop
  for (int x = 0; x < size; x++)
    a[x] = x;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] += j;
#pragma endscop
}

int main(void) {
  static double a[6000], b[6000], c[6000];
  static float f[6000], g[6000];
  static int u[6000], v[6000];
  FILL(double, a, 0.5);
  FILL(double, b, 0.25);
  FILL(float, f, 1);
  FILL(int, u, 1);
  product(0, 4, -1, a, b, c), product(47, 51, 52, a, b, c), product(20, 30, 29, a, b, c);
  cube(0, 3, 3, f, g), cube(11, 13, 17, f, g);
  neighbours(1, 1, u, v), neighbours(30, 41, u, v);
  pairs(33, 21, f);
  constant_pitch(12, 50, u), constant_pitch(12, 51, u);
  row_pointer(19, 23, 100, c, a);
  cleared_first(12, 13, 200, v);
  SHOW(c), SHOW(f), SHOW(g), SHOW(u), SHOW(v);
  return 0;
}
