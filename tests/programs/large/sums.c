/* Sums and extremes that keep their order, while their terms have threads. */
#include <math.h>

#include "../../check.h"

enum { ROOM = 300000 };
static float a[ROOM], b[ROOM];

static void plain(int n, const float *x, float *result) {
  float sum = 0;
#pragma scop
  for (int i = 0; i < n; i++)
    sum -= tanhf(x[i]) * 0.1;
#pragma endscop
  *result = sum;
}

static void sweep(int n, int m, const float *in, float *out, double *result) {
  double sum = -0.0, worst = 0;
  int where = -1;
#pragma scop
  for (int i = 1; i < n - 1; i++)
    for (int j = 0; j < m; j++) {
      float change = tanhf(in[(i - 1) * m + j] + in[(i + 1) * m + j]) - in[i * m + j];
      if (change > 0.1f) {
        out[i * m + j] = change;
        sum = sum + (double)change * change;
      }
      if (fabs(change) >= worst) {
        worst = fabs(change);
        where = j;
      }
    }
#pragma endscop
  result[0] = sum, result[1] = worst, result[2] = where;
}

int main(void) {
  float single;
  double all[3];
  FILL(float, a, 0.01);
  plain(ROOM - 1, a, &single);
  fputs("|", stderr);
  sweep(299, 1001, a, b, all);
  fputs("|", stderr);
  SHOW(single);
  SHOW(all);
  SHOW(b);
  sweep(2, 5, a, b, all);
  SHOW(all);
}
