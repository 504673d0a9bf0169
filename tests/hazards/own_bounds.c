/* Together, these loops would have a case for each order of their bounds. */
#include <stdio.h>

static long a[100];

static void add(int steps, int b, int c, int d, int e, int f, int g, int h, int k, int l, int m) {
  int i = 0;
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (i = b; i < c; i++) a[i] += t;
    for (i = d; i < e; i++) a[i] *= 3;
    for (i = f; i < g; i++) a[i] -= i;
    for (i = h; i < k; i++) a[i] ^= 5;
    for (i = l; i < m; i++) a[i] += a[i + 1];
  }
#pragma endscop
  printf("%d %ld %ld\n", i, a[20], a[45]);
}

int main(void) {
  add(4, 0, 50, 10, 30, 25, 25, 40, 99, 15, 47);
  return 0;
}
