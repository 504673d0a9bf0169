/* The user's teams, clauses and promises. Each result is the same for any number of threads. */
#include "../check.h"

static double a[40][40], b[40][40], line[40];
static int order[40];

static void clauses(int n, double scale) {
  int i, j, last = -1;
  long total = 0;
  double t;
#pragma scop
#pragma omp parallel for private(j, t) firstprivate(scale) lastprivate(last) reduction(+ : total) schedule(dynamic)
  for (i = 0; i < n; i++) {
    for (j = 0; j < n; j++) {
      t = a[i][j] * scale;
      b[i][j] += t;
      total += (long)t;
    }
    last = i * 3;
  }
#pragma endscop
  printf("%d %ld\n", last, total);
}

static void team(int n) {
#pragma scop
#pragma omp parallel
  {
    double sum;
    for (int t = 0; t < 3; t++) {
#pragma omp for collapse(2)
      for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++) {
          sum = a[i - 1][j] + a[i][j - 1];
          b[i][j] = sum / 2;
        }
#pragma omp single
      a[0][t] += 1;
#pragma omp for
      for (int i = 1; i < n; i++)
#pragma omp simd
        for (int j = 1; j < n; j++)
          a[i][j] = b[i][j] + 1;
    }
  }
#pragma endscop
}

static void scatter(int n, const int *to, double *out) {
#pragma scop
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      out[to[i] * n + j] += line[j] * i;
#pragma endscop
}

static void in_a_team(int n, double *row) {
#pragma scop
  for (int i = 0; i < n; i++)
    row[i] = row[i] * 0.5 + line[i];
#pragma endscop
}

int main(void) {
  FILL(double, a, 0.1);
  FILL(double, line, 0.3);
  for (int i = 0; i < 40; i++)
    order[i] = i * 7 % 40;
  clauses(37, 2.5);
  team(39);
  scatter(40, order, b[0]);
  for (int i = 0; i < 2; i++)
    in_a_team(40, a[i]);
  SHOW(a);
  SHOW(b);
}
