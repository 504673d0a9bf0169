/* A `const` function is pure. A `pure` one is only if it cannot read what the region writes. */
#include "../check.h"

#define N 40
static double table[N];

/* Weak, so that their bodies do not count. */
__attribute__((weak, const)) double tripled(double v) { return 3 * v; }
__attribute__((weak, pure)) double next(int at) { return table[(at + 1) % N]; }

static void apart(int n, double *restrict out) {
#pragma scop
  for (int i = 0; i < n; i++)
    out[i] = tripled(next(i));
#pragma endscop
}

static void together(int n, double *out) {
#pragma scop
  for (int i = 0; i < n; i++)
    out[i] = tripled(next(i));
#pragma endscop
}

int main(void) {
  static double out[N];
  FILL(double, table, 1);
  apart(N, out);
  together(N, table);
  SHOW(out), SHOW(table);
}
