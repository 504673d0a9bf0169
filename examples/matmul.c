/* A matrix product with no `main`: `scopc verify` writes its own driver for it. */
void matmul(int n, int m, int p, double c[n][m], double a[n][p], double b[p][m]) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      c[i][j] = 0;
      for (int k = 0; k < p; k++)
        c[i][j] += a[i][k] * b[k][j];
    }
#pragma endscop
}
