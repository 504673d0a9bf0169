/* expect: an array length that may have side effects */
void f(int n, int *a) {
#pragma scop
  for (int i = 0; i < n; i++) {
    typedef int row[n--];
    a[i] = i;
  }
#pragma endscop
}
