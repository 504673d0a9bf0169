/* A layer of a quantised network: a product of 8-bit integers with 32-bit sums, a bias, and a clamp. */
#include "../polybench/harness.h"

#define M PICK(10, 60, 200, 1000, 2000)
#define N PICK(20, 70, 220, 1100, 2300)
#define P PICK(30, 80, 240, 1200, 2600)

static void *bytes(size_t count) {
  int8_t *values = allocate(count);
  for (size_t i = 0; i < count; i++)
    values[i] = (int8_t)(random_below(256) - 128);
  return values;
}

NOINLINE static void kernel(int m, int n, int p, const int8_t *in, const int8_t *weights, const int8_t *bias,
                            uint8_t *out) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      int32_t sum = 64 * bias[j];
      for (int k = 0; k < p; k++)
        sum += in[i * p + k] * weights[k * n + j];
      sum /= 1024;
      out[i * n + j] = (uint8_t)(sum < 0 ? 0 : sum > 255 ? 255 : sum);
    }
#pragma endscop
}

int main(void) {
  uint8_t (*out)[N] = allocate(M * N);
  int8_t *in = bytes(M * P), *weights = bytes(P * N);

  kernel(M, N, P, in, weights, bytes(N), *out);
  REPORT(out, M);
  return 0;
}
