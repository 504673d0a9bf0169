/* One sweep, and two pointers that swap. */
#include "stencil.h"

NOINLINE static void kernel(int steps, int height, int width, double *a, double *b) {
#pragma scop
  for (int t = 0; t < 2 * steps; t++) {
    for (int i = 1; i < height - 1; i++)
      for (int j = 1; j < width - 1; j++)
        b[i * width + j] = 0.2 * (a[i * width + j] + a[i * width + j - 1] + a[i * width + j + 1] +
                                  a[(i + 1) * width + j] + a[(i - 1) * width + j]);
    double *old = a;
    a = b;
    b = old;
  }
#pragma endscop
}
