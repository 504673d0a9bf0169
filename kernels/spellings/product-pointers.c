/* Pointers that walk, and loops that count down. */
#include "product.h"

NOINLINE static void kernel(const matrix *left, const matrix *right, matrix *result) {
  int m = left->rows, n = right->columns, p = left->columns;
  const double *a = left->data, *b = right->data;
  double *c = result->data;
#pragma scop
  while (m--) {
    const double *from = b;
    for (int left_over = p; left_over > 0; left_over--) {
      double factor = *a++;
      for (double *to = c, *end = c + n; to != end;)
        *to++ += factor * *from++;
    }
    c += n;
  }
#pragma endscop
}
