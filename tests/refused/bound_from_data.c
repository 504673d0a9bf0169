/* expect: the loop's condition is not affine: it reads an array
   expect: bound_from_data.c:6:25 */
void f(int n, const int *ends, double *a) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < ends[i]; j++)
      a[j] += 1;
#pragma endscop
}
