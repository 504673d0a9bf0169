/* A finite impulse response filter over a long signal. */
#include "../polybench/harness.h"

#define N PICK(200, 4000, 100000, 4000000, 16000000)
#define TAPS PICK(9, 32, 64, 128, 256)

static void *floats(size_t count) {
  float *values = allocate(count * sizeof *values);
  for (size_t i = 0; i < count; i++)
    values[i] = (float)random_below(1 << 16) / (1 << 16);
  return values;
}

NOINLINE static void kernel(int n, int taps, const float *h, const float *x, float *y) {
#pragma scop
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < taps; k++)
      sum += h[k] * x[i + taps - 1 - k];
    y[i] = sum;
  }
#pragma endscop
}

int main(void) {
  float *h = floats(TAPS), *x = floats(N + TAPS), *y = floats(N);

  kernel(N, TAPS, h, x, y);
  REPORT(y, N);
  return 0;
}
