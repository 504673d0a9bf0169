/* A helper function with a pointer to each of three rows. */
#include "stencil.h"

static void sweep(int height, int width, const double *in, double *out) {
  const double *above = in, *here = in + width, *below = here + width;
  for (int i = 1; i < height - 1; i++) {
    out += width;
    for (int j = 1; j < width - 1; j++)
      out[j] = 0.2 * (here[j] + here[j - 1] + here[j + 1] + below[j] + above[j]);
    above += width, here += width, below += width;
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
