/* One sweep of a stencil. */
void laplace(float in[1024][1024], float out[1024][1024]) {
#pragma scop
  for (int i = 1; i < 1023; i++)
    for (int j = 1; j < 1023; j++)
      out[i][j] = in[i - 1][j] + in[i + 1][j] + in[i][j - 1] + in[i][j + 1] - 4 * in[i][j];
#pragma endscop
}
