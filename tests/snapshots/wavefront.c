/* A recurrence in both directions. */
void paths(int a[2048][2048]) {
#pragma scop
  for (int i = 1; i < 2048; i++)
    for (int j = 1; j < 2048; j++)
      a[i][j] = (a[i - 1][j] + a[i][j - 1]) % 1009;
#pragma endscop
}
