/* A region as the body of an `if`, an empty region, and line numbers after both. */
#include "../check.h"

static int a[50];

int main(void) {
  for (int round = 0; round < 3; round++) {
    if (round != 1)
#pragma scop
      for (int i = 0; i < 50; i++)
        a[i] += i * round + __LINE__;
#pragma endscop
    a[0] += __LINE__;
#pragma scop
#pragma endscop
#pragma scop
#define STEP 7
    for (int i = 49; i >= round; i -= STEP)
      a[i] ^= a[i - round] + 1;
#pragma endscop
  }
  SHOW(a);
  printf("%d %d\n", __LINE__, STEP);
}
