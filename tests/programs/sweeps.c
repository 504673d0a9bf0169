/* In-place sweeps, whose tiles run on copies with their diagonals as rows. */
#include "../check.h"

enum { ROWS = 430, COLUMNS = 650 };

static double grid[ROWS][COLUMNS], source[ROWS][COLUMNS];
static float flat[ROWS * COLUMNS];
static unsigned counts[ROWS][COLUMNS];

static void with_a_source(int steps, int rows, int columns, double weight) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < rows - 1; i++)
      for (int j = 1; j < columns - 1; j++)
        grid[i][j] += weight * (grid[i - 1][j] + grid[i + 1][j] + grid[i][j - 1] + grid[i][j + 1] - 4 * grid[i][j] - source[i][j]);
#pragma endscop
}

static void in_a_table(int steps, int rows, int columns, double **table) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < rows - 1; i++)
      for (int j = 1; j < columns - 1; j++)
        table[i][j] = (table[i - 1][j + 1] + table[i][j - 1] + table[i][j] + table[i + 1][j - 1]) / 4.1;
#pragma endscop
}

static void against_the_rows(int steps, int rows, int columns, float *image) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < rows - 1; i++)
      for (int j = columns - 2; j > 0; j--)
        image[i * columns + j] = 0.3f * (image[(i - 1) * columns + j] + image[i * columns + j + 1] + image[(i + 1) * columns + j]);
#pragma endscop
}

static void in_a_triangle(int steps) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int i = 2; i < ROWS - 2; i++)
      for (int j = i; j < COLUMNS - 2; j++)
        counts[i][j] = counts[i - 2][j + 2] + 3 * counts[i][j - 1] + (counts[i + 1][j] ^ (unsigned)(i + t));
#pragma endscop
}

int main(void) {
  static const int sizes[][3] = {{40, ROWS, COLUMNS}, {3, ROWS, COLUMNS}, {9, 3, COLUMNS}, {9, ROWS, 4}, {0, 9, 9}};
  double *table[ROWS];
  for (int i = 0; i < ROWS; i++)
    table[i] = grid[ROWS - 1 - i];
  FILL(double, grid, 0.1);
  FILL(double, source, 0.01);
  FILL(float, flat, 0.2);
  FILL(unsigned, counts, 1);
  for (int at = 0; at < 5; at++) {
    with_a_source(sizes[at][0], sizes[at][1], sizes[at][2], 0.3);
    in_a_table(sizes[at][0], sizes[at][1], sizes[at][2], table);
    against_the_rows(sizes[at][0], sizes[at][1], sizes[at][2], flat);
    in_a_triangle(sizes[at][0]);
    SHOW(grid);
    SHOW(flat);
    SHOW(counts);
  }
}
