/* expect: a `while` loop in a region is not supported
   expect: while_loop.c:5:3 */
void f(int n, double *a) {
#pragma scop
  while (n-- > 0)
    a[n] = 0;
#pragma endscop
}
