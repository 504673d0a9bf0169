/* Subscripts from data, through pointers that may overlap. The second call of each has to take the original. */
#include "../check.h"

static double x[200], y[200], values[400];
static int starts[41], columns[400];

static void sparse(int rows, const int *start, const int *column, const double *value, const double *in, double *out) {
#pragma scop
  for (int t = 0; t < 12; t++)
    for (int i = 0; i < rows; i++) {
      double sum = t;
      for (int k = start[i]; k < start[i + 1]; k++)
        sum += value[k] * in[column[k]];
      out[i] += sum;
    }
#pragma endscop
}

static void clamped(int n, const double *where, const double *in, double *out) {
#pragma scop
  for (int i = 0; i < n; i++) {
    int at = (int)where[i];
    out[i] = in[at < 0 ? 0 : at > n - 1 ? n - 1 : at];
  }
#pragma endscop
}

int main(void) {
  FILL(double, x, 0.1);
  FILL(double, values, 0.5);
  FILL(int, columns, 1);
  for (int i = 0; i < 40; i++)
    starts[i + 1] = starts[i] + i % 9;
  sparse(40, starts, columns, values, x, y);
  sparse(40, starts, columns, values, x, x + 50);
  clamped(40, values, x, y + 100);
  clamped(40, values, y + 100, y + 130);
  SHOW(x);
  SHOW(y);
}
