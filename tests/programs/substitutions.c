/* Substitutions, of which a few rows or steps at a time run their common part together. */
#include "../check.h"

enum { N = 333 };

static double matrix[N][N], rows[N][N], x[N];
static unsigned counts[N], weights[N][N];

static void by_rows(int n) {
#pragma scop
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++)
      x[i] -= matrix[i][j] * x[j];
    x[i] /= matrix[i][i];
  }
#pragma endscop
}

static void by_columns(int n) {
#pragma scop
  for (int k = 0; k < n; k++) {
    x[k] /= matrix[k][k];
    for (int j = k + 1; j < n; j++)
      x[j] -= x[k] * matrix[k][j];
  }
#pragma endscop
}

static void many_sides(int m, int n) {
#pragma scop
  for (int i = 0; i < m; i++)
    for (int k = 0; k < n; k++) {
      rows[i][k] /= matrix[k][k];
      for (int j = k + 2; j < n - 1; j++)
        rows[i][j] -= rows[i][k] * matrix[k][j];
    }
#pragma endscop
}

/* The columns run backwards, and each row needs what the one before has read. */
static void transposed(int m, int n) {
#pragma scop
  for (int t = 0; t < m; t++)
    for (int i = 1; i < n; i++)
      for (int j = i - 1; j >= 0; j--)
        rows[t][j] -= matrix[i][j] * rows[t][i];
#pragma endscop
}

/* Each step also takes a value from far along, which the steps before it have to finish first. */
static void looks_ahead(int n) {
#pragma scop
  for (int k = 0; k < n - 20; k++) {
    counts[k] += counts[k + 20];
    for (int j = k + 1; j < n; j++)
      counts[j] += counts[k] * weights[k][j];
  }
#pragma endscop
}

/* Each row also changes a value far back, which the next row reads. */
static void looks_back(int n) {
#pragma scop
  for (int i = 20; i < n; i++) {
    for (int j = 0; j < i; j++)
      counts[i] += weights[i][j] * counts[j];
    counts[i - 20] ^= counts[i];
  }
#pragma endscop
}

int main(void) {
  static const int sizes[] = {N, 0, 1, 7, 8, 9, 100, 257};
  FILL(double, matrix, 0.001);
  FILL(unsigned, weights, 1);
  for (int i = 0; i < N; i++)
    matrix[i][i] += 9;
  for (int run = 0; run < 8; run++) {
    FILL(double, x, 0.5);
    FILL(double, rows, 0.5);
    FILL(unsigned, counts, 1);
    by_rows(sizes[run]);
    by_columns(sizes[run]);
    many_sides(sizes[7 - run], sizes[run]);
    transposed(sizes[run] / 3, sizes[run]);
    looks_ahead(sizes[run]);
    looks_back(sizes[run]);
    SHOW(x);
    SHOW(rows);
    SHOW(counts);
  }
  return 0;
}
