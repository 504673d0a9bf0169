/* A sparse matrix in compressed rows, times a vector. */
#include "../polybench/harness.h"

#define N PICK(30, 500, 20000, 200000, 1000000)
#define MOST 40

NOINLINE static void kernel(int n, const int *start, const int *column, const real *value, const real *x, real *y) {
#pragma scop
  for (int i = 0; i < n; i++) {
    real sum = 0;
    for (int at = start[i]; at < start[i + 1]; at++)
      sum += value[at] * x[column[at]];
    y[i] = sum;
  }
#pragma endscop
}

int main(void) {
  int *start = allocate((N + 1) * sizeof *start), *column = allocate(N * MOST * sizeof *column);
  for (int i = 0; i < N; i++) {
    start[i + 1] = start[i] + 1 + random_below(MOST);
    for (int at = start[i]; at < start[i + 1]; at++)
      column[at] = (i + random_below(2000)) % N;
  }
  real *value = randoms(start[N]), *x = randoms(N), *y = zeros(N);

  for (int round = 0; round < 20; round++)
    kernel(N, start, column, value, x, y);
  REPORT(y, N);
  return 0;
}
