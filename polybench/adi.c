/* Heat diffusion in 2D by the alternating direction implicit method: each step
   solves a tridiagonal system per column into mid, then one per row into
   grid. */
#include "harness.h"

#define STEPS PICK(20, 40, 100, 500, 1000)
#define N PICK(20, 60, 200, 1000, 2000)

NOINLINE static void kernel(int steps, int n, real MAT(grid, N, N), real MAT(mid, N, N),
                            real MAT(mul, N, N), real MAT(add, N, N)) {
  int t, i, j;
  real hx, hy, ht, kx, ky, rx, ry;
  real xlo, xmid, xhi, ylo, ymid, yhi;

#pragma scop
  hx = REAL(1.0) / REAL(N_);
  hy = REAL(1.0) / REAL(N_);
  ht = REAL(1.0) / REAL(STEPS_);
  kx = REAL(2.0);
  ky = REAL(1.0);
  rx = kx * ht / (hx * hx);
  ry = ky * ht / (hy * hy);
  xlo = -rx / REAL(2.0);
  xmid = REAL(1.0) + rx;
  xhi = xlo;
  ylo = -ry / REAL(2.0);
  ymid = REAL(1.0) + ry;
  yhi = ylo;

  for (t = 1; t <= STEPS_; t++) {
    for (i = 1; i < N_ - 1; i++) {
      mid[0][i] = REAL(1.0);
      mul[i][0] = REAL(0.0);
      add[i][0] = mid[0][i];
      for (j = 1; j < N_ - 1; j++) {
        mul[i][j] = -xhi / (xlo * mul[i][j - 1] + xmid);
        add[i][j] = (-ylo * grid[j][i - 1] + (REAL(1.0) + REAL(2.0) * ylo) * grid[j][i] -
                     yhi * grid[j][i + 1] - xlo * add[i][j - 1]) /
                    (xlo * mul[i][j - 1] + xmid);
      }
      mid[N_ - 1][i] = REAL(1.0);
      for (j = N_ - 2; j >= 1; j--)
        mid[j][i] = mul[i][j] * mid[j + 1][i] + add[i][j];
    }
    for (i = 1; i < N_ - 1; i++) {
      grid[i][0] = REAL(1.0);
      mul[i][0] = REAL(0.0);
      add[i][0] = grid[i][0];
      for (j = 1; j < N_ - 1; j++) {
        mul[i][j] = -yhi / (ylo * mul[i][j - 1] + ymid);
        add[i][j] = (-xlo * mid[i - 1][j] + (REAL(1.0) + REAL(2.0) * xlo) * mid[i][j] -
                     xhi * mid[i + 1][j] - ylo * add[i][j - 1]) /
                    (ylo * mul[i][j - 1] + ymid);
      }
      grid[i][N_ - 1] = REAL(1.0);
      for (j = N_ - 2; j >= 1; j--)
        grid[i][j] = mul[i][j] * grid[i][j + 1] + add[i][j];
    }
  }
#pragma endscop
}

int main(void) {
  real (*grid)[N] = randoms(N * N);
  real (*mid)[N] = randoms(N * N);
  real (*mul)[N] = randoms(N * N);
  real (*add)[N] = randoms(N * N);

  kernel(STEPS, N, grid, mid, mul, add);
  REPORT(grid, N);
  REPORT(mid, N);
  REPORT(mul, N);
  REPORT(add, N);
  return 0;
}
