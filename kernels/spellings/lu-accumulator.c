/* One loop for both triangles, with a sum in a variable. */
#include "lu.h"

NOINLINE static void kernel(int n, double *a) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = a[i * n + j];
      for (int k = 0; k < (i < j ? i : j); k++)
        sum -= a[i * n + k] * a[k * n + j];
      if (j < i)
        a[i * n + j] = sum / a[j * n + j];
      else
        a[i * n + j] = sum;
    }
#pragma endscop
}
