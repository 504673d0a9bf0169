/* `x` is first an accumulator, and then gets a copy for each `i`. */
#include "../check.h"

static unsigned a[8][8], b[8];

static void mix(int n, int m) {
  unsigned x = 1;
#pragma scop
  for (int i = 0; i < n; i++) {
    if (i != 3)
      a[1][i] = 4;
    x += m * 3u + n;
    for (int k = 0; k < 4; k++) {
      x += k;
      b[k] ^= n * 4u;
    }
    switch ((unsigned[]){3, 5, 9}[i % 3] % 5) {
    default:
      x = x * 3u + n;
    case 0:
    case 1:
      if (m == 3)
        b[4] ^= b[i] * 3u + m;
      else
        a[1][0] += i < m ? x : x * 3u + n;
    }
  }
  b[1] += x;
#pragma endscop
}

int main(void) {
  for (int n = 0; n < 9; n++)
    for (int m = 0; m < 8; m++)
      mix(n, m);
  SHOW(a);
  SHOW(b);
}
