/* Tile bounds exceed an int here. A 64-bit parameter that is too large runs the original.
   expect: the new code ran 2 times, the fallback 1 time */
#include "../check.h"
#include <limits.h>

static double a[30][30];

static void kernel(int top, long base) {
#pragma scop
  for (int i = top - 29; i < top; i++)
    for (long j = base + 1; j < base + 30; j++)
      a[i - top + 30][j - base] += (a[i - top + 29][j - base] + a[i - top + 30][j - base - 1]) / 3;
#pragma endscop
}

int main(void) {
  FILL(double, a, 0.1);
  kernel(INT_MAX, 1L << 40);
  kernel(INT_MIN + 29, -(1L << 40));
  kernel(0, LONG_MAX - 30);
  SHOW(a);
}
