/* A layer of a convolutional network, with a 3 by 3 window and a scalar accumulator. */
#include "../polybench/harness.h"

#define BATCH PICK(2, 2, 4, 8, 16)
#define CHANNELS PICK(5, 16, 32, 96, 128)
#define FILTERS PICK(9, 16, 32, 128, 256)
#define SIDE PICK(7, 14, 28, 56, 112)

static void *floats(size_t count) {
  float *values = allocate(count * sizeof *values);
  for (size_t i = 0; i < count; i++)
    values[i] = (float)random_below(1 << 16) / (1 << 16);
  return values;
}

NOINLINE static void kernel(float in[BATCH][CHANNELS][SIDE + 2][SIDE + 2],
                            float weights[FILTERS][CHANNELS][3][3], float bias[FILTERS],
                            float out[BATCH][FILTERS][SIDE][SIDE]) {
#pragma scop
  for (int n = 0; n < BATCH; n++)
    for (int f = 0; f < FILTERS; f++)
      for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
          float sum = bias[f];
          for (int c = 0; c < CHANNELS; c++)
            for (int v = 0; v < 3; v++)
              for (int u = 0; u < 3; u++)
                sum += weights[f][c][v][u] * in[n][c][y + v][x + u];
          out[n][f][y][x] = sum > 0 ? sum : 0;
        }
#pragma endscop
}

int main(void) {
  float (*out)[FILTERS][SIDE][SIDE] = floats(BATCH * FILTERS * SIDE * SIDE);
  void *in = floats(BATCH * CHANNELS * (SIDE + 2) * (SIDE + 2));
  void *weights = floats(FILTERS * CHANNELS * 9);

  kernel(in, weights, floats(FILTERS), out);
  REPORT(out, BATCH);
  return 0;
}
