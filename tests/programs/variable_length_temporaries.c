#include "../check.h"

static double a[30];

static double kernel(int n) {
#pragma scop
  double copy[n][2];
  int flags[2];
  for (int i = 0; i < n; i++)
    copy[i][0] = copy[i][1] = a[i];
  for (int i = -3; i < n; i++)
    if (i > 0) {
      a[i] += 1;
      double part[i][i + 1];
      for (int j = 0; j < i; j++)
        part[j][i] = copy[j][0] * j;
      a[i] += part[i / 2][i];
    }
  flags[0] = flags[1] = n;
#pragma endscop
  return copy[n - 1][1] + flags[1];
}

int main(void) {
  FILL(double, a, 0.1);
  printf("%a\n", kernel(30));
  SHOW(a);
}
