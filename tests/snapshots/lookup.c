/* A subscript and a condition that depend on data. */
void lookup(unsigned char key[1000000], float table[256], float out[1000000]) {
#pragma scop
  for (int i = 0; i < 1000000; i++)
    if (key[i] != 0)
      out[i] = table[key[i]];
#pragma endscop
}
