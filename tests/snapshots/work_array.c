/* An array that each iteration fills anew. */
void mix(float a[2048][64], float w[64][64]) {
#pragma scop
  for (int i = 0; i < 2048; i++) {
    float t[64];
    for (int j = 0; j < 64; j++)
      t[j] = a[i][j] * w[j][0];
    for (int j = 0; j < 64; j++)
      a[i][j] = t[63 - j];
  }
#pragma endscop
}
