/* An ordered sum in a scalar. */
void apply(double a[1024][1024], double x[1024], double y[1024]) {
#pragma scop
  for (int i = 0; i < 1024; i++) {
    double sum = 0;
    for (int j = 0; j < 1024; j++)
      sum += a[i][j] * x[j];
    y[i] = sum;
  }
#pragma endscop
}
