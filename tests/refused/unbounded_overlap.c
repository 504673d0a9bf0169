/* expect: declare the pointers `restrict`
   expect: unbounded_overlap.c:6:12 */
void f(int n, double *a, const double *b, const int *at) {
#pragma scop
  for (int i = 0; i < n; i++)
    a[i] = b[at[i]];
#pragma endscop
}
