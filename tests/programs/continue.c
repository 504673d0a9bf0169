#include "../check.h"

static int a[30][30], b[30];

static void kernel(int n) {
  int i, j = 7;
#pragma scop
  for (i = 0; i < n; i++) {
    if (i % 3 == 1)
      continue;
    b[i] += 1;
    for (j = 0; j < n; j++) {
      if (a[i][j] % 2) {
        a[i][j] *= 3;
        continue;
      } else if (j == i)
        continue;
      a[i][j] += b[i];
    }
  }
  for (int p = 0; p < n; p++) {
    if (p > 2) {
      b[p] -= 2;
      if (b[p] % 2)
        continue;
      b[p] *= 5;
    }
    b[p] += p;
    continue;
    b[p] = 0;
  }
#pragma endscop
  printf("%d %d\n", i, j);
}

int main(void) {
  FILL(int, a, 1);
  FILL(int, b, 1);
  kernel(0), kernel(2), kernel(30);
  SHOW(a), SHOW(b);
}
