/* The driver of the spellings of a five-point stencil that goes from `a` to `b` and back in each step. */
#include "../../polybench/harness.h"

#define HEIGHT PICK(30, 90, 250, 1300, 2800)
#define WIDTH PICK(28, 84, 260, 1400, 2900)
#define STEPS PICK(10, 20, 50, 200, 500)

NOINLINE static void kernel(int steps, int height, int width, double *a, double *b);

/* Not constants, so that the compiler cannot build the kernel for them. */
static volatile int sizes[] = {STEPS, HEIGHT, WIDTH};

int main(void) {
  double *a = randoms(HEIGHT * WIDTH), *b = randoms(HEIGHT * WIDTH);

  kernel(sizes[0], sizes[1], sizes[2], a, b);
  REPORT(a, HEIGHT * WIDTH);
  REPORT(b, HEIGHT * WIDTH);
  return 0;
}
