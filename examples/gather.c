/* A subscript and a condition that depend on data. */
void gather(int n, int shift[n], float in[n + 4], float out[n]) {
#pragma scop
  for (int i = 0; i < n; i++)
    if (in[i] > 2)
      out[i] = in[i + 1 + shift[i] % 4];
#pragma endscop
}
