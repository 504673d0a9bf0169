/* A matrix product. */
void product(float a[512][512], float b[512][512], float c[512][512]) {
#pragma scop
  for (int i = 0; i < 512; i++)
    for (int j = 0; j < 512; j++)
      for (int k = 0; k < 512; k++)
        c[i][j] += a[i][k] * b[k][j];
#pragma endscop
}
