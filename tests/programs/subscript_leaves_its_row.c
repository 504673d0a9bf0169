/* With rows shorter than the loop, elements that look different are the same.
   expect: the new code ran 1 time, the fallback 1 time */
#include "../check.h"

static double data[600];

__attribute__((no_sanitize("bounds"))) static void kernel(int n, int length, double a[][length]) {
  length = 1000;
#pragma scop
  for (int i = 0; i < 20; i++)
    for (int j = 0; j < n; j++)
      a[i][j] = a[i][j] * 0.5 + i;
#pragma endscop
}

int main(void) {
  FILL(double, data, 0.1);
  kernel(25, 25, (void *)data);
  kernel(25, 24, (void *)data);
  SHOW(data);
}
