/* expect: a call of `next`
   expect: unknown_call.c:8:12 */
double next(void);

void f(int n, double *a) {
#pragma scop
  for (int i = 0; i < n; i++)
    a[i] = next();
#pragma endscop
}
