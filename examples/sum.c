/* The count gets threads and vectors. The total needs --reassociate for them. */
double mean_of_positives(int n, double a[n][n]) {
  double total = 0;
  int count = 0;
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      total += a[i][j] > 0 ? a[i][j] : 0;
      count += a[i][j] > 0;
    }
#pragma endscop
  return total / count;
}
