/* Once `n` and `m` are fixed, isl cannot find the last write before these accesses, so all earlier ones count. */
#include "../check.h"

static unsigned a[100][80];

static void add_to(int n, unsigned *to, const unsigned *from) {
  for (int i = 0; i < n; i++)
    to[i] = to[i] * 3 + from[i];
}

static void update(int n, int m) {
  int j = 0;
#pragma scop
  for (int i = -2; i < m; i++) {
    for (int j = n; j > 0; j--)
      for (long k = m; k > -2; k -= 3)
        if (k == j || k % 3 == 1)
          a[25 + j + k][24 + k] ^= a[25 + i][25 + i];
    for (long k = 0; k < n; k++)
      add_to(3, &a[25 + k][26 + i], &a[25 + k][26 + j]);
  }
#pragma endscop
}

int main(void) {
  FILL(unsigned, a, 1);
  update(13, 21);
  SHOW(a);
}
