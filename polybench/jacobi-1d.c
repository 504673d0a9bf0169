/* 3-point Jacobi stencil, from u to v and back in each step. The weight is a
   double whatever the element type. */
#include "harness.h"

#define STEPS PICK(20, 40, 100, 500, 1000)
#define N PICK(30, 120, 400, 2000, 4000)

NOINLINE static void kernel(int steps, int n, real VEC(u, N), real VEC(v, N)) {
  int t, i;

#pragma scop
  for (t = 0; t < STEPS_; t++) {
    for (i = 1; i < N_ - 1; i++)
      v[i] = 0.33333 * (u[i - 1] + u[i] + u[i + 1]);
    for (i = 1; i < N_ - 1; i++)
      u[i] = 0.33333 * (v[i - 1] + v[i] + v[i + 1]);
  }
#pragma endscop
}

int main(void) {
  real *u = randoms(N);
  real *v = randoms(N);

  kernel(STEPS, N, u, v);
  REPORT(u, N);
  REPORT(v, N);
  return 0;
}
