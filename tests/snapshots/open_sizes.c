/* Sizes that only the run knows, and flat arrays. */
void scale(int n, int m, const float *row, float *a) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] *= row[j];
#pragma endscop
}
