/* Neighbouring statements in a loop with one iteration, and a product that overwrites an operand after its last use. */
#include "../check.h"

static int a[40][40], c[40][40], x[40], y[40];

static void kernel(int m) {
  int i;
#pragma scop
  for (i = 1; i > 0; i -= 1) {
    for (int j = 0; j < m; j++) {
      c[j][i] += a[j][j];
      if (x[j] % 5 == 1)
        break;
    }
    if (y[i] & 8)
      for (int j = m - 1; j > i; j--)
        a[j][j] += y[j];
  }
#pragma endscop
#pragma scop
  for (int k = 0; k < 37; k++)
    for (int j = 1; j <= k; j++)
      for (int r = 0; r < 39; r++)
        c[r][j] += c[r][k] == a[k][j];
#pragma endscop
}

int main(void) {
  FILL(int, a, 1);
  FILL(int, c, 1);
  FILL(int, x, 1);
  FILL(int, y, 1);
  kernel(0), kernel(3), kernel(40);
  SHOW(a), SHOW(c);
}
