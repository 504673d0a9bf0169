/* expect: `x` is declared in the region and may be used after it */
int f(void) {
  int *p;
#pragma scop
  int x = 1;
  p = &x;
#pragma endscop
  return *p;
}
