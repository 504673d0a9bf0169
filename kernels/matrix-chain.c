/* The cheapest order in which to multiply a chain of matrices. */
#include "../polybench/harness.h"

#define N PICK(30, 100, 400, 1800, 3500)

NOINLINE static void kernel(int n, const int *size, int cost[n][n]) {
#pragma scop
  for (int length = 1; length < n; length++)
    for (int i = 0; i < n - length; i++) {
      int j = i + length, best = 1 << 30;
      for (int k = i; k < j; k++) {
        int split = cost[i][k] + cost[k + 1][j] + size[i] * size[k + 1] * size[j + 1];
        if (split < best)
          best = split;
      }
      cost[i][j] = best;
    }
#pragma endscop
}

int main(void) {
  int (*cost)[N] = allocate(N * N * sizeof(int)), *size = allocate((N + 1) * sizeof(int));
  for (int i = 0; i <= N; i++)
    size[i] = 1 + random_below(40);

  kernel(N, size, cost);
  REPORT(cost, N);
  return 0;
}
