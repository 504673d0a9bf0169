/* A sum of integers, which may be regrouped. */
void total(int x[4000000], long sum[1]) {
#pragma scop
  for (int i = 0; i < 4000000; i++)
    sum[0] += x[i];
#pragma endscop
}
