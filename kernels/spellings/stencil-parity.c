/* One sweep, and the parity of the step says which buffer is the old one. */
#include "stencil.h"

NOINLINE static void kernel(int steps, int height, int width, double *a, double *b) {
  double *grids[2] = {a, b};
#pragma scop
  for (int t = 0; t < 2 * steps; t++) {
    double *in = grids[t % 2], *out = grids[(t + 1) % 2];
    for (int i = 1; i < height - 1; i++)
      for (int j = 1; j < width - 1; j++)
        out[i * width + j] = 0.2 * (in[i * width + j] + in[i * width + j - 1] + in[i * width + j + 1] +
                                    in[(i + 1) * width + j] + in[(i - 1) * width + j]);
  }
#pragma endscop
}
