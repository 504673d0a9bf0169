/* expect: volatile
   expect: volatile_array.c:6:5 */
void f(int n, volatile int *a) {
#pragma scop
  for (int i = 0; i < n; i++)
    a[i] = 0;
#pragma endscop
}
