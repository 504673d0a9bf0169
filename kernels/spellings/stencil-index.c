/* One index that runs through the whole grid. */
#include "stencil.h"

NOINLINE static void kernel(int steps, int height, int width, double *a, double *b) {
  int at, rows, columns;
#pragma scop
  while (steps-- > 0) {
    for (at = width + 1, rows = height - 2; rows > 0; rows--, at += 2)
      for (columns = width - 2; columns > 0; columns--, at++)
        b[at] = 0.2 * (a[at] + a[at - 1] + a[at + 1] + a[at + width] + a[at - width]);
    for (at = width + 1, rows = height - 2; rows > 0; rows--, at += 2)
      for (columns = width - 2; columns > 0; columns--, at++)
        a[at] = 0.2 * (b[at] + b[at - 1] + b[at + 1] + b[at + width] + b[at - width]);
  }
#pragma endscop
}
