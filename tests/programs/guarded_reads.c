/* An element that the source does not reach is not loaded ahead of its loop. */
#include "../check.h"

static double a[24][24];

static void kernel(int n, int m, int use, const double *weights) {
#pragma scop
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++)
      a[i][j] *= weights[i];
    for (int j = 0; j < n; j++)
      a[i][j] += use ? weights[i] : a[i][j] < 0 && weights[i + 1] > 0;
    for (int j = 0; j < n; j++)
      if (a[i][j] < 0)
        a[i][j] = weights[0];
  }
#pragma endscop
}

int main(void) {
  const double *volatile none = NULL;
  double weights[25];
  FILL(double, a, 0.1);
  FILL(double, weights, 0.2);
  kernel(24, 0, 0, none);
  kernel(24, 24, 1, weights);
  SHOW(a);
}
