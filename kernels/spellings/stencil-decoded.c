/* One loop over all cells, which skips the border. */
#include "stencil.h"

static void sweep(int height, int width, const double *in, double *out) {
  for (int at = 0; at < height * width; at++) {
    int row = at / width, column = at % width;
    if (row == 0 || row == height - 1 || column == 0 || column == width - 1)
      continue;
    out[at] = 0.2 * (in[at] + in[at - 1] + in[at + 1] + in[at + width] + in[at - width]);
  }
}

NOINLINE static void kernel(int steps, int height, int width, double *a, double *b) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    sweep(height, width, a, b);
    sweep(height, width, b, a);
  }
#pragma endscop
}
