/* One sweep, and an index that says which buffer is the old one. */
#include "stencil.h"

NOINLINE static void kernel(int steps, int height, int width, double *a, double *b) {
  double *grids[2] = {a, b};
  int from = 0;
#pragma scop
  for (int t = 0; t < 2 * steps; t++) {
    double *in = grids[from], *out = grids[1 - from];
    for (int i = 1; i < height - 1; i++)
      for (int j = 1; j < width - 1; j++)
        out[i * width + j] = 0.2 * (in[i * width + j] + in[i * width + j - 1] + in[i * width + j + 1] +
                                    in[(i + 1) * width + j] + in[(i - 1) * width + j]);
    from = 1 - from;
  }
#pragma endscop
}
