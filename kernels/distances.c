/* The Euclidean distances between two sets of points, on flat arrays. */
#include "../polybench/harness.h"

#define M PICK(20, 70, 400, 2000, 4000)
#define N PICK(25, 80, 450, 2200, 4400)
#define P PICK(10, 20, 64, 200, 400)

NOINLINE static void kernel(int m, int n, int p, const real *x, const real *y, real *distance) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      real sum = 0;
      for (int k = 0; k < p; k++) {
        real difference = x[i * p + k] - y[j * p + k];
        sum += difference * difference;
      }
      distance[i * n + j] = SQRT(sum);
    }
#pragma endscop
}

int main(void) {
  real *x = randoms(M * P), *y = randoms(N * P), *distance = zeros(M * N);

  kernel(M, N, P, x, y, distance);
  REPORT(distance, M * N);
  return 0;
}
