/* expect: the new code ran 2 times, the fallback 2 times */
#include "../check.h"

static double data[400];

static void shift(int n, double *to, const double *from) {
#pragma scop
  for (int i = 0; i < n; i++)
    to[i] = from[i] * 2 + from[i + 1];
#pragma endscop
}

int main(void) {
  FILL(double, data, 0.01);
  shift(100, data + 101, data);
  shift(100, data + 100, data);
  shift(100, data + 2, data);
  shift(100, data, data + 100);
  SHOW(data);
}
