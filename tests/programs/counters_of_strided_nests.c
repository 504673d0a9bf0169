/* isl's dataflow analysis fails on the last writes of these counters. */
#include "../check.h"

static int cells[30];

static int last_counters(int n, int m) {
  int j = -1, k = -2;
#pragma scop
  for (int i = 0; i < n; i += 3)
    for (j = 0; j < i; j++)
      for (k = j; k < m; k++)
        cells[k] += i - j;
#pragma endscop
  return 100 * j + k;
}

int main(void) {
  for (int n = -1; n < 12; n++)
    for (int m = -1; m < 12; m++)
      printf("%d ", last_counters(n, m));
  SHOW(cells);
}
