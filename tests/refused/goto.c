/* expect: this `goto` leaves the region
   expect: goto.c:7:7 */
void f(int n, double *a) {
#pragma scop
  for (int i = 0; i < n; i++)
    if (a[i]++ < 0)
      goto done;
#pragma endscop
done:;
}
