/* expect: this pragma applies to the region's first statement
   expect: pragma_before_region.c:4:1 */
void f(int n, double *a) {
#pragma omp parallel for
#pragma scop
  for (int i = 0; i < n; i++)
    a[i] = 0;
#pragma endscop
}
