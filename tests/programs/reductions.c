/* Integer reductions. Any other order of the first one's terms would overflow an `int`. */
#include <limits.h>
#include "../check.h"

enum { N = 70 };
static int a[N][N], swing[N * N], rows[N];
static signed char small[N][N];

static int alternating(int n) {
  int total = 0;
#pragma scop
  for (int i = 0; i < n; i++)
    total += swing[i];
#pragma endscop
  return total;
}

static void several(int n) {
  long sum = -5;
  unsigned product = 1, bits = 0, mask = ~0u;
  signed char wrapped = 3;
  int low = 40, high = INT_MIN, count = 0;
#pragma scop
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      sum = a[i][j] + sum - small[i][j];
      product *= a[i][j] | 1;
      bits ^= a[i][j] << j % 9;
      mask = mask & ~(a[i][j] & 0x41);
      wrapped -= small[i][j];
      low = low < a[i][j] ? low : a[i][j];
      if (small[i][j] >= high)
        high = small[i][j];
      if (a[i][j] % 3 == 0)
        count++;
    }
#pragma endscop
  printf("%ld %u %u %u %d %d %d %d\n", sum, product, bits, mask, wrapped, low, high, count);
}

static void into_elements(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++)
      rows[i] -= a[i][j] * (rows[j] % 5);
#pragma endscop
}

/* Each of these depends on the order of its terms. */
static void lookalikes(int n) {
  int flip = 1, rounded = 0, running = 0, capped = 0;
  signed char cut = 0;
  _Bool any = 0;
#pragma scop
  for (int i = 0; i < n; i++) {
    flip = a[0][i] - flip;
    rounded += small[0][i] * 0.4;
    running += a[1][i];
    rows[i] = running;
    if (capped < 500)
      capped += a[2][i];
    cut = a[3][i] * 5 > cut ? a[3][i] * 5 : cut;
    any -= a[4][i] & 1;
  }
#pragma endscop
  printf("%d %d %d %d %d %d\n", flip, rounded, running, capped, cut, any);
}

int main(void) {
  FILL(int, a, 1);
  FILL(signed char, small, -1);
  for (int at = 0; at < N * N; at++)
    swing[at] = at % 2 ? -INT_MAX + 1 : INT_MAX - 9000;
  printf("%d %d\n", alternating(0), alternating(N * N));
  for (int n = 0; n <= N; n += 35)
    several(n), into_elements(n), SHOW(rows), lookalikes(n), SHOW(rows);
}
