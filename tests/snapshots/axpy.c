/* One parallel loop. */
void axpy(float a, float x[1000000], float y[1000000]) {
#pragma scop
  for (int i = 0; i < 1000000; i++)
    y[i] += a * x[i];
#pragma endscop
}
