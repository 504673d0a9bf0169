/* Loops that stay whole inside a nest that is tiled and runs on threads. */
#include "../check.h"

static unsigned a[40][40], steps[40][40];
static int ends[40], first[40], last;

static void kernel(int n) {
  int k = -1;
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      steps[i][j] = 0;
      while (a[i][j] > 1) {
        unsigned half = a[i][j] / 2;
        a[i][j] = a[i][j] % 2 ? 3 * a[i][j] + 1 : half;
        if (++steps[i][j] > 50)
          break;
      }
      do
        a[i][j] += i;
      while (a[i][j] % 4 && i % 2);
    }
  for (int i = 0; i < n; i++) {
    for (k = 0; k < ends[i] % 40; k++)
      if (steps[i][k] > 20)
        break;
    first[i] = k;
    for (int s = 1; s < n; s *= 2)
      first[i] += a[i][s];
    for (int s = 0; s < n; s++)
      s += first[i]++ % 3;
  }
  for (unsigned char c = 252; c % 9 <= 5; ++c)
    last += c;
  for (;;)
    if (++last % 7 == 0)
      break;
#pragma endscop
  printf("%d %d\n", k, last);
}

int main(void) {
  FILL(unsigned, a, 1);
  FILL(int, ends, 1);
  kernel(0);
  kernel(40);
  SHOW(a), SHOW(steps), SHOW(first);
}
