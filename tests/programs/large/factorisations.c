/* Factorisations with several tiles along each side. Those beside the diagonal run in strips, with one solve in each lane. */
#include <math.h>

#include "../../check.h"

#ifndef REAL
#define REAL double
#endif
enum { N = 601 };

static REAL a[N][N], d[N];

static void rows_first(int n) {
#pragma scop
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++)
        a[i][j] -= a[i][k] * a[k][j];
      a[i][j] /= a[j][j];
    }
    for (int j = i; j < n; j++)
      for (int k = 0; k < i; k++)
        a[i][j] -= a[i][k] * a[k][j];
  }
#pragma endscop
}

static void pivots_first(int m, int n) {
#pragma scop
  for (int k = 0; k < n; k++) {
    for (int j = k + 1; j < n; j++)
      a[k][j] = -a[k][j] / a[k][k];
    for (int i = k + 1; i < m; i++)
      for (int j = k + 1; j < n; j++)
        a[i][j] += a[i][k] * a[k][j];
  }
#pragma endscop
}

static void symmetric(int n) {
#pragma scop
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++)
        a[i][j] -= a[i][k] * a[j][k];
      a[i][j] /= a[j][j];
    }
    for (int k = 0; k < i; k++)
      a[i][i] -= a[i][k] * a[i][k];
    a[i][i] = sqrt(a[i][i]);
  }
#pragma endscop
}

static void with_a_diagonal(int n) {
#pragma scop
  for (int j = 0; j < n; j++) {
    d[j] = a[j][j];
    for (int k = 0; k < j; k++)
      d[j] -= a[j][k] * a[j][k] * d[k];
    for (int i = j + 1; i < n; i++) {
      for (int k = 0; k < j; k++)
        a[i][j] -= a[i][k] * d[k] * a[j][k];
      a[i][j] /= d[j];
    }
  }
#pragma endscop
}

/* The division is rounded in another type, so the solves along rows stay in plain loops. */
static void mixed(int n) {
#pragma scop
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++) {
      a[i][k] = a[i][k] / (a[k][k] + 0.1L);
      for (int j = k + 1; j < n; j++)
        a[i][j] -= a[i][k] * a[k][j];
    }
#pragma endscop
}

static void start(void) {
  FILL(REAL, a, 0.01);
  for (int i = 0; i < N; i++)
    a[i][i] += N;
}

int main(void) {
  for (int n = N; n > 0; n -= 199) {
    start(), rows_first(n), SHOW(a);
    start(), pivots_first(n + (N - n) / 3, n), SHOW(a);
    start(), symmetric(n), SHOW(a);
    start(), with_a_diagonal(n), SHOW(a), SHOW(d);
    start(), mixed(n), SHOW(a);
  }
  return 0;
}
