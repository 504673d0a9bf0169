/* Helpers with early returns, side effects in their arguments, old-style definitions and later ones, and calls
   through pointers. */
#include <math.h>

#include "../check.h"

#define N 31
static double a[N][N], b[N][N], out[N];
static int where[N], seeds[N];

static double later(int i, int j);
static double halved(double v) { return v / 2; }
static double negated(double v) { return -v; }
static double twice(double (*f)(double), double v) { return f((*f)(v)); }
static double *cell(void *matrix, int i, int j) { return (double *)matrix + i * N + j; }
static int next(int *seed) { return *seed = (*seed * 13 + 5) % 101; }

static int find(int n, const double *row, double least) {
#pragma GCC unroll 4
  for (int j = 0; j < n; j++)
    for (int k = 0; k < j; k++)
      if (row[j] + row[k] > least)
        return j;
  return -1;
}

static double reversed_sum(int n, const double *row) {
  double copy[n], sum = 0;
  for (int j = 0; j < n; j++)
    copy[n - 1 - j] = row[j];
  for (int j = 0; j < n; j++)
    sum += copy[j] * j;
  return sum;
}

static double blend(weight, v, steps)
double v;
float weight;
int steps;
{
  return weight * v + steps;
}

static void helpers(n, scale)
float scale;
int n;
{
#pragma scop
  for (int i = 0; i < n; i++) {
    int j = 0;
    if (find(n, a[i], 170) > 3 && find(n, a[i], 150) % 2)
      where[i] = i > 4 ? find(n, a[i], 100) : 7;
    out[i] = halved(a[i][j++]) + reversed_sum(n, a[i]);
    out[i] += j;
    where[i] += find(n, a[i], next(&seeds[i]));
  }
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      b[j][i] = twice(sqrt, later(j, i)) + twice(&halved, blend(scale * 0.1, a[j][i], i));
#pragma endscop
}

static void flat(int n, double *restrict to) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      *cell(to, j, i) += i;
#pragma endscop
}

struct table {
  double (*each[2])(double);
};

static void pointers(int n, double (*finish)(double), const struct table *table) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      b[j][i] += a[j][i];
  for (int i = 0; i < n; i++)
    out[i] = finish(out[i]) + (*table->each[i % 2])(b[i][i]);
#pragma endscop
}

#define WEIGHT 3
typedef float narrow;
enum { OFFSET = 2 };
static narrow third(double v) { return v / WEIGHT; }
static double later(int i, int j) { return third(a[i][j]) + (narrow)0.1 + OFFSET; }

int main(void) {
  FILL(double, a, 1);
  FILL(int, seeds, 1);
  struct table table = {{halved, negated}};
  static double line[N * N];
  for (int n = N; n > 0; n -= 20) {
    helpers(n, 0.3);
    flat(n, line);
    pointers(n, negated, &table);
    SHOW(b), SHOW(out), SHOW(where), SHOW(seeds), SHOW(line);
  }
}
