/* Subscripts that come from data order every access to their array. */
#include "../check.h"

static void kernel(int n, const int bin[restrict 60], double sums[restrict 100], double out[restrict 60]) {
#pragma scop
  for (int i = 0; i < n; i++) {
    sums[bin[i] % 9] = sums[bin[i] % 9] * 0.5 + i;
    out[i] = sums[3];
  }
#pragma endscop
}

int main(void) {
  int bin[60];
  double sums[100] = {0}, out[60];
  FILL(int, bin, 1);
  kernel(60, bin, sums, out);
  SHOW(sums);
  SHOW(out);
}
