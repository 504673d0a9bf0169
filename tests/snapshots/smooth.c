/* A stencil with a time loop. */
void smooth(float a[200000], float b[200000]) {
#pragma scop
  for (int t = 0; t < 100; t++) {
    for (int i = 1; i < 199999; i++)
      b[i] = (a[i - 1] + a[i + 1]) * 0.5f;
    for (int i = 1; i < 199999; i++)
      a[i] = (b[i - 1] + b[i + 1]) * 0.5f;
  }
#pragma endscop
}
