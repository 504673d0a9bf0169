/* The user's names are those that the generator would pick. */
#include "../check.h"

#define scopc_min 3
#define i_tile 2
static double a[33][35], a_0 = 1.5, a_1 = 2.5, scopc_text = 4, c0 = 5;

static void kernel(int i1, int j1, int wave, double *safe) {
#pragma scop
  for (int i = 1; i < i1; i++)
    for (int j = 1; j < j1; j++)
      a[i][j] = (a[i - 1][j] * a_0 + a[i][j - 1] * a_1) / (wave + scopc_min + i_tile + scopc_text + c0) + safe[i];
#pragma endscop
}

int main(void) {
  double x[33];
  FILL(double, a, 0.1);
  FILL(double, x, 0.3);
  kernel(33, 35, 1, x);
  SHOW(a);
}
