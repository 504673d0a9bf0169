/* Heat on a torus: a five-point stencil whose edges wrap around. */
#include "../polybench/harness.h"

#define N PICK(20, 80, 300, 1500, 3000)
#define STEPS PICK(5, 20, 60, 200, 500)
#define BEFORE(i) ((i) == 0 ? N - 1 : (i) - 1)
#define AFTER(i) ((i) == N - 1 ? 0 : (i) + 1)

NOINLINE static void kernel(real a[N][N], real b[N][N]) {
#pragma scop
  for (int t = 0; t < STEPS; t++) {
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++)
        b[i][j] = REAL(0.2) * (a[i][j] + a[BEFORE(i)][j] + a[AFTER(i)][j] + a[i][BEFORE(j)] + a[i][AFTER(j)]);
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++)
        a[i][j] = REAL(0.2) * (b[i][j] + b[BEFORE(i)][j] + b[AFTER(i)][j] + b[i][BEFORE(j)] + b[i][AFTER(j)]);
  }
#pragma endscop
}

int main(void) {
  real (*a)[N] = randoms(N * N);

  kernel(a, zeros(N * N));
  REPORT(a, N);
  return 0;
}
