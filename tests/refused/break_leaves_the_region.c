/* expect: this jump leaves the region */
void f(int n, double *a) {
  for (int i = 0; i < n; i++) {
#pragma scop
    if (a[i]++ < 0)
      break;
#pragma endscop
  }
}
