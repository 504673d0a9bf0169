/* With its own team of threads around the steps. */
#include "stencil.h"

NOINLINE static void kernel(int steps, int height, int width, double *a, double *b) {
#pragma scop
#pragma omp parallel
  for (int t = 0; t < steps; t++) {
#pragma omp for
    for (int i = 1; i < height - 1; i++)
      for (int j = 1; j < width - 1; j++)
        b[i * width + j] = 0.2 * (a[i * width + j] + a[i * width + j - 1] + a[i * width + j + 1] +
                                  a[(i + 1) * width + j] + a[(i - 1) * width + j]);
#pragma omp for
    for (int i = 1; i < height - 1; i++)
      for (int j = 1; j < width - 1; j++)
        a[i * width + j] = 0.2 * (b[i * width + j] + b[i * width + j - 1] + b[i * width + j + 1] +
                                  b[(i + 1) * width + j] + b[(i - 1) * width + j]);
  }
#pragma endscop
}
