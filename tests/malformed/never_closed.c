/* expect: never closed
   expect: never_closed.c:4:1 */
void f(double *a) {
#pragma scop
  a[0] = 1;
}
