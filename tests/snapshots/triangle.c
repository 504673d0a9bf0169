/* A triangular solve. */
void solve(double l[1024][1024], double x[1024]) {
#pragma scop
  for (int i = 0; i < 1024; i++) {
    for (int j = 0; j < i; j++)
      x[i] -= l[i][j] * x[j];
    x[i] /= l[i][i];
  }
#pragma endscop
}
