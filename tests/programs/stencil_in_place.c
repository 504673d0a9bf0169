/* Each point reads neighbours from this sweep and from the last, so tiles must be skewed. */
#include "../check.h"

static double grid[40][45];

static void sweep(int steps, int rows, int columns) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < rows - 1; i++)
      for (int j = 1; j < columns - 1; j++)
        grid[i][j] = (grid[i - 1][j + 1] + grid[i][j - 1] + grid[i][j + 1] + grid[i + 1][j - 1]) / 4.1;
#pragma endscop
}

int main(void) {
  FILL(double, grid, 0.1);
  sweep(11, 40, 45);
  sweep(3, 2, 45);
  sweep(-1, 40, 45);
  SHOW(grid);
}
