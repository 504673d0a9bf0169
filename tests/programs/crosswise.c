/* Vectors that run across rows on a transposed copy, and loops that only transpose. */
#include "../check.h"

enum { ROWS = 150, COLUMNS = 333 };

static float wide[ROWS][COLUMNS], tall[COLUMNS][ROWS];
static double grid[ROWS][COLUMNS], turned[COLUMNS][ROWS];
static long numbers[ROWS * COLUMNS], moved[ROWS * COLUMNS];

static void reads_across(int rows, int columns, float wide[rows][columns], float tall[columns][rows]) {
#pragma scop
  for (int i = 1; i < rows - 1; i++)
    for (int j = 1; j < columns; j++)
      tall[j][i] = (wide[i - 1][j] + wide[i][j] - wide[i + 1][j]) / (200 + tall[j - 1][i]);
#pragma endscop
}

static void writes_across_and_backwards(int rows, int columns, double grid[rows][columns], double turned[columns][rows]) {
#pragma scop
  for (int i = 0; i < rows; i++)
    for (int j = columns - 3; j >= 0; j--)
      grid[i][j] = turned[j][i] / (3 + grid[i][j + 1] * grid[i][j + 2]);
#pragma endscop
}

static void transposes(int rows, int columns, const long *from, long *to) {
#pragma scop
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++)
      to[j * rows + i] = from[i * columns + j];
  for (int j = 1; j < columns; j++)
    for (int i = 0; i < rows; i++)
      wide[i][j - 1] = tall[j][i];
#pragma endscop
}

int main(void) {
  static const int sizes[][2] = {{ROWS, COLUMNS}, {67, 258}, {9, COLUMNS}, {ROWS, 7}, {35, 67}, {2, 2}};
  FILL(float, wide, 0.1);
  FILL(float, tall, 0.3);
  FILL(double, grid, 0.1);
  FILL(double, turned, 0.7);
  FILL(long, numbers, 1L << 31);
  for (int at = 0; at < 6; at++) {
    reads_across(sizes[at][0], sizes[at][1], (void *)wide, (void *)tall);
    writes_across_and_backwards(sizes[at][0], sizes[at][1], (void *)grid, (void *)turned);
    SHOW(tall), SHOW(grid);
    transposes(sizes[at][0], sizes[at][1], numbers, moved);
    SHOW(moved), SHOW(wide);
  }
}
