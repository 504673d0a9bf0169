/* The driver of the spellings of c += a * b, for flat matrices whose sizes are known only at run time. */
#include "../../polybench/harness.h"

#define M PICK(20, 60, 200, 1000, 2000)
#define N PICK(25, 70, 220, 1100, 2300)
#define P PICK(30, 83, 243, 1203, 2603)

typedef struct {
  int rows, columns;
  double *data;
} matrix;

NOINLINE static void kernel(const matrix *left, const matrix *right, matrix *result);

/* Not constants, so that the compiler cannot build the kernel for them. */
static volatile int sizes[] = {M, N, P};

int main(void) {
  int m = sizes[0], n = sizes[1], p = sizes[2];
  matrix a = {m, p, randoms(M * P)}, b = {p, n, randoms(P * N)}, c = {m, n, randoms(M * N)};

  kernel(&a, &b, &c);
  REPORT(c.data, M * N);
  return 0;
}
