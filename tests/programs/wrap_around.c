/* Neighbours on a ring are affine. A shift by any amount is not. */
#include "../check.h"

static void torus(int steps, int n, int m, unsigned a[40][40], unsigned b[40][40]) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n; i++)
      for (int j = 0; j < m; j++) {
        int up = (i - 1 + n) % n, right = (j + 1) % m;
        b[i][j] = a[up][j] + 3 * a[(i + 1) % n][j] + 5 * a[i][right] + a[i][(j + m - 1) % m];
      }
    for (int i = 0; i < n; i++)
      for (int j = 0; j < m; j++)
        a[i][j] = b[i][j];
  }
#pragma endscop
}

static void in_place(unsigned n, unsigned *x) {
#pragma scop
  for (unsigned i = 0; i < n; i++)
    x[(i + 1) % n] += 7 * x[i];
#pragma endscop
}

static void shifted(int n, int by, unsigned x[restrict 100], unsigned y[restrict 100]) {
#pragma scop
  for (int i = 0; i < n; i++)
    y[(i + by) % n] += x[i] + x[50 + (i - 3) % n];
#pragma endscop
}

int main(void) {
  static unsigned a[40][40], b[40][40], x[100], y[100];
  FILL(unsigned, a, 1);
  FILL(unsigned, x, 1);
  torus(2, 0, 0, a, b), torus(2, 1, 1, a, b), torus(3, 2, 37, a, b), torus(5, 40, 33, a, b);
  in_place(0, x), in_place(1, x), in_place(100, x);
  shifted(40, 1000, x, y), shifted(2, 5, x, y);
  SHOW(a), SHOW(x), SHOW(y);
  return 0;
}
