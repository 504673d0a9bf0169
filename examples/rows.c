/* Scales each row by its sum. docs/architecture.md follows this file through the compiler. */
void normalise(int n, float *a) {
#pragma scop
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (float *p = a + 512 * i; p < a + 512 * (i + 1); p++)
      sum += *p;
    for (int j = 0; j < 512; j++)
      a[512 * i + j] /= sum;
  }
#pragma endscop
}
