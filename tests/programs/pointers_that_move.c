/* expect: `to` may overlap other data, and this subscript has no known range, so the statement keeps its order */
#include "../check.h"

static double a[20][20], *rows[20];
static int bin[20], slot[20] = {3, 19, 0, 7};

static void walk(int n) {
  double *p = a[0], x = 1;
#pragma scop
  for (int i = 0; i < n; i++) {
    double *q = &x;
    for (int j = 0; j < n; j++)
      a[j][i] += x;
    *p += a[i][1];
    p += bin[i] % 2;
    *q = *(rows[i] + 1) / 2;
    rows[i][i] = p[3];
  }
#pragma endscop
  printf("%a %td\n", x, p - a[0]);
}

static void scatter(int n, double to[20], const double *from) {
#pragma scop
  for (int t = 0; t < 4; t++)
    for (int i = 0; i < n; i++)
      to[slot[(int)to[i] % 20]] += from[i];
#pragma endscop
}

int main(void) {
  FILL(double, a, 0.1);
  FILL(int, bin, 1);
  for (int i = 0; i < 20; i++)
    rows[i] = a[i * 7 % 5];
  walk(16);
  scatter(20, a[1], a[1]);
  scatter(20, a[7], a[8]);
  SHOW(a);
}
