/* Two nests, one of which feeds the other. */
void chain(float x[1024][1024], float y[1024][1024], float z[1024][1024]) {
#pragma scop
  for (int i = 0; i < 1024; i++)
    for (int j = 0; j < 1024; j++)
      y[i][j] = x[i][j] * x[i][j];
  for (int i = 0; i < 1024; i++)
    for (int j = 0; j < 1024; j++)
      z[i][j] = y[i][j] + x[i][j];
#pragma endscop
}
