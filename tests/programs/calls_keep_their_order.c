/* A callee may see and change anything that has an address: arrays, counters and bounds. */
#include "../check.h"

static int a[20][20], i, bound = 6;
static int *kept;
static volatile int port[2];

static int peek(void) { return a[3][4] + i + (kept ? *kept : 0); }
static void shrink(void) { bound--; }
static void keep(int *place) { kept = place; }
static void twice(int row[20]) { row[2] *= 2; }

static void kernel(int n) {
  int j, seen = 0;
#pragma scop
  for (int t = 0; t < 3; t++) {
    for (int p = 0; p < n; p++)
      for (int q = 0; q < n; q++)
        a[q][p] += t + p;
    printf("%d: %d\n", t, peek());
    twice(a[t]);
  }
  for (i = 0; i < n; i++)
    seen += peek();
  for (int p = 0; p < bound; p++)
    shrink();
  keep(&j);
  for (j = 0; j < n; j++)
    a[j][0] = peek();
  keep(0);
  for (int p = 0; p < n; p++)
    for (int q = 0; q < 2; q++)
      port[q] = port[1 - q] + p;
#pragma endscop
  printf("%d %d %d %d\n", seen, bound, j, port[0]);
}

int main(void) {
  FILL(int, a, 1);
  kernel(20);
  SHOW(a);
}
