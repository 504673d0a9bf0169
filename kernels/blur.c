/* A two-dimensional filter with a 9 by 9 window. */
#include "../polybench/harness.h"

#define M PICK(20, 90, 500, 3000, 6000)
#define N PICK(30, 110, 600, 3200, 6400)
#define WINDOW 9

static void *floats(size_t count) {
  float *values = allocate(count * sizeof *values);
  for (size_t i = 0; i < count; i++)
    values[i] = (float)random_below(1 << 16) / (1 << 16);
  return values;
}

NOINLINE static void kernel(int m, int n, float weights[WINDOW][WINDOW], float in[m + WINDOW][n + WINDOW],
                            float out[m][n]) {
#pragma scop
  for (int y = 0; y < m; y++)
    for (int x = 0; x < n; x++) {
      float sum = 0;
      for (int v = 0; v < WINDOW; v++)
        for (int u = 0; u < WINDOW; u++)
          sum += weights[v][u] * in[y + v][x + u];
      out[y][x] = sum;
    }
#pragma endscop
}

int main(void) {
  float (*out)[N] = floats(M * N);
  void *weights = floats(WINDOW * WINDOW);

  kernel(M, N, weights, floats((M + WINDOW) * (N + WINDOW)), out);
  REPORT(out, M);
  return 0;
}
