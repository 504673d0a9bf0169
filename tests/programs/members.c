/* Members of a struct are sizes and arrays of their own. */
#include "../check.h"

typedef struct {
  int rows, columns;
  double *data;
} Matrix;

struct Grid {
  struct {
    int n;
  } size;
  float now[30][30], next[30][30];
} grid;

static double get(const Matrix *m, int i, int j) { return m->data[i * m->columns + j]; }

static void transpose(Matrix *to, const Matrix *from) {
#pragma scop
  for (int i = 0; i < to->rows; i++)
    for (int j = 0; j < to->columns; j++)
      to->data[i * to->columns + j] += get(from, j, i) * (from->rows - i);
#pragma endscop
}

static void scale(Matrix m) {
#pragma scop
  for (int i = 0; i < m.rows; i++)
    for (int j = 0; j < m.columns; j++)
      m.data[i * m.columns + j] *= 2;
#pragma endscop
}

static void step(int n, struct Grid *to, struct Grid *from) {
#pragma scop
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n; j++)
      to->now[i][j] = from->now[i - 1][j] + from->next[j][i];
#pragma endscop
}

static void global(void) {
#pragma scop
  for (int i = 0; i < grid.size.n; i++)
    for (int j = 0; j < grid.size.n; j++)
      grid.next[i][j] = grid.now[j][i] + 1;
#pragma endscop
}

static void maybe_absent(int n, Matrix *m) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m->columns; j++)
      m->rows += j;
#pragma endscop
}

int main(void) {
  static double a[900], b[900];
  static struct Grid other;
  Matrix x = {20, 30, a}, y = {30, 20, b};
  FILL(double, a, 0.5);
  FILL(float, grid.now, 1);
  grid.size.n = 27;
  transpose(&y, &x), transpose(&x, &x), scale(y);
  global();
  step(30, &other, &grid), step(30, &grid, &grid);
  transpose(&(Matrix){0, 5, NULL}, NULL);
  maybe_absent(0, NULL), maybe_absent(3, &x);
  SHOW(a), SHOW(b), SHOW(grid), SHOW(other), SHOW(x.rows);
  return 0;
}
