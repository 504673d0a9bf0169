/* Variables declared in a region: shadowing, a small array, and one that is used afterwards. */
#include "../check.h"

static double a[20][20], t = 3;

static double kernel(int n) {
#pragma scop
  double total = t;
  const int two = 2;
  for (int i = 0; i < n; i++) {
    double t = a[i][0], pair[2];
    for (int j = 0; j < n; j++) {
      pair[j % 2] = t;
      double t = a[i][j] * two;
      a[i][j] = t + pair[j % 2];
    }
    total += t;
  }
#pragma endscop
  return total + two;
}

int main(void) {
  FILL(double, a, 0.1);
  printf("%a %a\n", kernel(0), t);
  printf("%a\n", kernel(20));
  SHOW(a);
}
