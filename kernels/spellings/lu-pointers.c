/* A pointer that walks down the diagonal, and others that walk along rows. */
#include "lu.h"

NOINLINE static void kernel(int n, double *a) {
  double *corner = a;
#pragma scop
  for (int rest = n - 1; rest > 0; rest--, corner += n + 1) {
    double *row = corner;
    for (int i = 0; i < rest; i++) {
      row += n;
      *row /= *corner;
      double *from = corner + 1, *to = row + 1;
      int left = rest;
      while (left--)
        *to++ -= *row * *from++;
    }
  }
#pragma endscop
}
