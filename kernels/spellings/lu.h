/* The driver of the spellings of an LU factorisation in place, without pivots. */
#include "../../polybench/harness.h"

#define N PICK(40, 120, 400, 2000, 4000)

NOINLINE static void kernel(int n, double *a);

/* Not a constant, so that the compiler cannot build the kernel for it. */
static volatile int size = N;

int main(void) {
  double *a = dominant(N, N);

  kernel(size, a);
  REPORT(a, N * N);
  return 0;
}
