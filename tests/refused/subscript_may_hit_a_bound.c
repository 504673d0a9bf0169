/* expect: `a` may overlap `n`, and this subscript has no known range
   expect: declare the pointers `restrict` */
int n;
void f(int *a, const int *restrict at) {
#pragma scop
  for (int i = 0; i < n; i++)
    a[a[at[i]]] = i;
#pragma endscop
}
