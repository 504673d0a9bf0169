/* expect: an array without a constant size
   expect: variable_length_temporary.c:5 */
void f(int n, double *a) {
#pragma scop
  double copy[n];
  for (int i = 0; i < n; i++)
    copy[i] = a[i];
  for (int i = 0; i < n; i++)
    a[i] = copy[n - 1 - i];
#pragma endscop
}
