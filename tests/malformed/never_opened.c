/* expect: error
   expect: never_opened.c:5:1 */
void f(double *a) {
  a[0] = 1;
#pragma endscop
}
