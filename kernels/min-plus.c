/* One step of shortest paths as a product over (min, +), on flat arrays. */
#include "../polybench/harness.h"

#define N PICK(30, 90, 300, 1200, 2500)

static int *lengths(void) {
  int *values = allocate(N * N * sizeof *values);
  for (int i = 0; i < N * N; i++)
    values[i] = random_below(100000);
  return values;
}

NOINLINE static void kernel(int n, const int *a, const int *b, int *c) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      int best = c[i * n + j];
      for (int k = 0; k < n; k++)
        if (a[i * n + k] + b[k * n + j] < best)
          best = a[i * n + k] + b[k * n + j];
      c[i * n + j] = best;
    }
#pragma endscop
}

int main(void) {
  int *a = lengths(), *b = lengths(), *c = lengths();

  kernel(N, a, b, c);
  REPORT(c, N * N);
  return 0;
}
