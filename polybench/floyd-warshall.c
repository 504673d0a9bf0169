/* Lengths of the shortest paths between all pairs of vertices. */
#include "harness.h"

#define N PICK(60, 180, 500, 2800, 5600)

NOINLINE static void kernel(int n, int MAT(dist, N, N)) {
  int i, j, k;

#pragma scop
  for (k = 0; k < N_; k++)
    for (i = 0; i < N_; i++)
      for (j = 0; j < N_; j++)
        dist[i][j] = dist[i][j] < dist[i][k] + dist[k][j] ? dist[i][j] : dist[i][k] + dist[k][j];
#pragma endscop
}

int main(void) {
  int (*dist)[N] = allocate(sizeof(int[N][N]));

  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      dist[i][j] = i == j ? 0 : 1 + random_below(1000000);

  kernel(N, dist);
  REPORT(dist, N);
  return 0;
}
