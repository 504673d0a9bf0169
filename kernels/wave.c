/* Sound in a medium whose speed varies: eighth order in space, second order in time, on two planes that take turns. */
#include "../polybench/harness.h"

#define N PICK(12, 24, 64, 200, 320)
#define STEPS PICK(4, 8, 16, 60, 100)
#define STAR(r)                                                                                                        \
  (u[t % 2][z - r][y][x] + u[t % 2][z + r][y][x] + u[t % 2][z][y - r][x] + u[t % 2][z][y + r][x] +                     \
   u[t % 2][z][y][x - r] + u[t % 2][z][y][x + r])

NOINLINE static void kernel(int steps, int n, float u[2][n][n][n], float speed[n][n][n]) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int z = 4; z < n - 4; z++)
      for (int y = 4; y < n - 4; y++)
        for (int x = 4; x < n - 4; x++)
          u[(t + 1) % 2][z][y][x] = 2 * u[t % 2][z][y][x] - u[(t + 1) % 2][z][y][x] +
                                    speed[z][y][x] * (-8.541667f * u[t % 2][z][y][x] + 1.6f * STAR(1) - 0.2f * STAR(2) +
                                                      0.025397f * STAR(3) - 0.001786f * STAR(4));
#pragma endscop
}

int main(void) {
  float (*u)[N][N][N] = allocate(2 * sizeof *u), (*speed)[N][N] = allocate(N * sizeof *speed);
  for (int z = 0; z < N; z++)
    for (int y = 0; y < N; y++)
      for (int x = 0; x < N; x++) {
        u[0][z][y][x] = u[1][z][y][x] = (float)random_below(1024) / 1024;
        speed[z][y][x] = (float)(32 + random_below(32)) / 1024;
      }

  kernel(STEPS, N, u, speed);
  REPORT(u, 2);
  return 0;
}
