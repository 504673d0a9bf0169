/* expect: error
   expect: nested_regions.c:6:1 */
void f(double *a) {
#pragma scop
  a[0] = 1;
#pragma scop
  a[1] = 1;
#pragma endscop
#pragma endscop
}
