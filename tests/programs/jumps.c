/* Forward `goto`, `continue` in nested branches, and `return` from the region's function. */
#include "../check.h"

#define N 29
static double a[N][N], b[N][N];
static int first[N];

static void skip(int n, int edge) {
#pragma scop
  for (int i = 0; i < n; i++) {
    if (i < edge) {
      if (i % 2)
        continue;
      first[i] = -1;
    }
    for (int j = 0; j < n; j++) {
      if (a[i][j] > 80)
        goto large;
      if (j == i)
        goto next;
      double t = a[i][j];
      if (t < 20) {
        b[i][j] += 1;
        if (b[i][j] > 30)
          continue;
      }
      b[i][j] += t;
      goto next;
    large:
      t = 0.5;
      b[i][j] *= t;
    next:;
    }
  }
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++)
      for (int k = 0; k < j; k++)
        if (a[i][j] + a[i][k] > 170) {
          first[i] += j * n + k;
          goto found;
        }
    first[i] -= 1000;
  found:
    first[i] *= 2;
  }
#pragma endscop
}

static int search(int n) {
#pragma scop
  if (n < 3)
    return -1;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      b[j][i] -= a[j][i];
  for (int i = 0; i < n; i++)
    if (b[i][i] > 9)
      return i;
  double corner = b[0][0];
#pragma endscop
  return corner;
}

int main(void) {
  FILL(double, a, 1);
  FILL(double, b, 0.5);
  for (int n = N; n > 0; n -= 9) {
    skip(n, 11);
    printf("%d\n", search(n));
    SHOW(b), SHOW(first);
  }
}
