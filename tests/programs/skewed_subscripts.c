/* gcc 12 at -O3 wrongly unrolls and jams the loops that inlining leaves here, unless they are fenced. */
#include "../check.h"

static unsigned grid[80][80];

static void add_to(int n, unsigned *to, const unsigned *from) {
  for (int i = 0; i < n; i++)
    to[i] = to[i] * 3 + from[i];
}

__attribute__((noinline)) static void diagonal(int n) {
#pragma scop
  for (int i = 1; i < n; i++)
    add_to(3, &grid[24 + i][25 + i], &grid[26 + i][25 + i]);
#pragma endscop
}

int main(void) {
  FILL(unsigned, grid, 1);
  diagonal(21);
  diagonal(12);
  SHOW(grid);
}
