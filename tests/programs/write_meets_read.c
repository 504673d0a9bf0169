/* The written element is also reached through other subscripts, so it cannot stay in a register. */
#include "../check.h"

static unsigned x[80], y[40][40], z[2][40];

static void kernel(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      x[i] += x[j] * 3;
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        y[i][j] += y[i][k] * y[k][j] + 1;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      x[i + j] = x[i + j] * 5 + y[i][j];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      z[i % 2][j] = z[i % 2][j] * 7 + x[i] * y[0][j];
#pragma endscop
}

int main(void) {
  FILL(unsigned, x, 1);
  FILL(unsigned, y, 1);
  kernel(37);
  SHOW(x);
  SHOW(y);
  SHOW(z);
}
