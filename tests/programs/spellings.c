/* Loops and indices that have a normal form, at the sizes where its tests fail too. */
#include "../check.h"

static double a[900], b[900], c[900];

static void cut_index(int height, int width, double *to, const double *from) {
#pragma scop
  for (size_t i = 0; i < (size_t)height; i++)
    for (int j = 0; j < width; j++) {
      int at = i * width + j;
      to[at] += from[at];
    }
#pragma endscop
}

static void diagonal(int n, double *m) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (j != i)
        m[i * n + j] /= m[i * (n + 1)] + 1;
#pragma endscop
}

static void parity(int steps, int n, double *const grids[2]) {
#pragma scop
  for (int t = 1; t < steps; t++)
    for (int i = 1; i < n; i++)
      for (int j = 1; j < n; j++)
        grids[t & 1][i * n + j] = (grids[(t + 1) % 2][(i - 1) * n + j] + grids[1 - t % 2][i * n + j - 1]) / 2;
#pragma endscop
}

static void toggled(int steps, int n, int from, double *const grids[2]) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n; i++)
      for (int j = 1; j < n; j++)
        grids[from ^ 1][i * n + j] = grids[from][(i - 1) * n + j] * 0.9;
    from ^= 1;
  }
#pragma endscop
  printf("%d\n", from);
}

static void last_pointer(int height, int width, double *first) {
  double *row = first, *start = &row[0];
  int j = -1, left = -1;
#pragma scop
  for (int t = 0; t < 2; t++)
    for (int i = 0; i < height; i++)
      for (left = width, j = 0; left > 0; left--, j++) {
        row = first + i * width;
        row[j] += t;
      }
#pragma endscop
  printf("%td %d %d\n", row - start, j, left);
}

/* Without the tiles, the updates of an element would come in another order. */
static void tiles_that_matter(int n, double *to, const double *from) {
#pragma scop
  for (int ii = 0; ii < n; ii += 4)
    for (int jj = 0; jj < n; jj += 4)
      for (int i = ii; i < (ii + 4 < n ? ii + 4 : n); i++)
        for (int j = jj; j < (jj + 4 < n ? jj + 4 : n); j++)
          to[i + j] = to[i + j] * 0.5 + from[i * n + j];
#pragma endscop
}

int main(void) {
  FILL(double, a, 0.1);
  FILL(double, b, 0.3);
  static const int sizes[] = {0, 1, 6, 29};
  for (int at = 0; at < 4; at++) {
    int n = sizes[at];
    cut_index(n, 30 - at, c, a);
    diagonal(n, b);
    parity(at + 3, n, (double *[]){a, at == 2 ? a : b});
    toggled(at + 2, n, at % 2, (double *[]){b, c});
    last_pointer(n, sizes[3 - at], a);
    tiles_that_matter(n, c, b);
  }
  SHOW(a);
  SHOW(b);
  SHOW(c);
}
