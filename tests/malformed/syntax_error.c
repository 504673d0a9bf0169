/* expect: error
   expect: syntax_error.c:6: */
void f(double *a) {
#pragma scop
  for (int i = 0; i < 9; i++)
    a[i] = (a[i] + 1;
#pragma endscop
}
