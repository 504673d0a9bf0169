/* Rows that become columns. */
void transpose(float in[2048][2048], float out[2048][2048]) {
#pragma scop
  for (int i = 0; i < 2048; i++)
    for (int j = 0; j < 2048; j++)
      out[j][i] = in[i][j];
#pragma endscop
}
