/* Many products of small matrices, as in a finite element method. */
#include "../polybench/harness.h"

#define COUNT PICK(5, 40, 300, 1000, 4000)
#define SIDE 12

NOINLINE static void kernel(int count, real a[][SIDE][SIDE], real b[][SIDE][SIDE], real c[][SIDE][SIDE]) {
#pragma scop
  for (int e = 0; e < count; e++)
    for (int i = 0; i < SIDE; i++)
      for (int j = 0; j < SIDE; j++) {
        real sum = c[e][i][j];
        for (int k = 0; k < SIDE; k++)
          sum += a[e][i][k] * b[e][k][j];
        c[e][i][j] = sum;
      }
#pragma endscop
}

int main(void) {
  real (*c)[SIDE][SIDE] = zeros(COUNT * SIDE * SIDE);
  void *a = randoms(COUNT * SIDE * SIDE), *b = randoms(COUNT * SIDE * SIDE);

  for (int round = 0; round < PICK(1, 2, 20, 200, 200); round++)
    kernel(COUNT, a, b, c);
  REPORT(c, COUNT);
  return 0;
}
