/* A running sum, small enough to read its dumps. */
void prefix(int n, float a[n]) {
#pragma scop
  for (int i = 1; i < n; i++)
    a[i] += a[i - 1];
#pragma endscop
}
