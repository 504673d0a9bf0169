/* Counters keep the values that the source gives them, also when a loop does not run. */
#include "../check.h"

static int a[30][30];

static void kernel(int n, int m) {
  int i = -7, j = -8, k = -9;
#pragma scop
  for (i = 0; i < n; i++)
    for (j = i; j < m; j += 3)
      a[i][j] += i - j;
  for (k = n; k > 2; k--)
    a[k][0] -= j;
#pragma endscop
  printf("%d %d %d\n", i, j, k);
}

int main(void) {
  for (int n = -1; n < 29; n += 4)
    for (int m = -1; m < 30; m += 5)
      kernel(n, m);
  SHOW(a);
}
