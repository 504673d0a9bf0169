/* Complex arithmetic, with infinities and with real operands. */
#include <complex.h>
#include <math.h>

#include "../check.h"

/* glibc has it only for gcc. */
#ifndef CMPLX
#define CMPLX(x, y) __builtin_complex((double)(x), (double)(y))
#endif

#define N 23
static double complex a[N][N], b[N][N], c[N][N];
static float complex z[N][N];
static double r[N][N];

static double complex turned(double complex v, double angle) { return v * I + cexp(-I * angle); }

static void kernel(int n, double scale) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double complex sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i][k] * conj(b[k][j]);
      c[i][j] = sum / (1 + 2 * I);
    }
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float complex real = r[j][i];
      z[j][i] = scale * a[j][i] + turned(b[j][i], i) - real * a[i][j];
      r[j][i] = cabs(b[j][i]) + cimag(CMPLX(scale, j) * a[j][i]) + (a[j][i] == b[j][i]);
    }
#pragma endscop
}

/* The sign of a NaN is not defined. */
#define TIDY(type, array)                                      \
  for (size_t at = 0; at < sizeof(array) / sizeof(type); at++) \
    if (isnan(((type *)array)[at]))                            \
  ((type *)array)[at] = -1

/* The products are exact, since gcc 12.2 may fuse those of complex numbers whatever the flags. */
int main(void) {
  FILL(double, a, 0.375);
  FILL(double, b, -0.125);
  a[2][3] = CMPLX(INFINITY, 1);
  a[4][1] = CMPLX(INFINITY, INFINITY);
  a[5][5] = CMPLX(-0.0, 0.0);
  b[1][2] = 1;
  for (int n = N; n > 0; n -= 12) {
    kernel(n, 0.25);
    TIDY(double, c);
    TIDY(float, z);
    TIDY(double, r);
    SHOW(c), SHOW(z), SHOW(r);
  }
}
