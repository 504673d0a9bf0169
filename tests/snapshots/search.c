/* A loop that ends on data. */
void steps(int start[100000], int count[100000]) {
#pragma scop
  for (int i = 0; i < 100000; i++) {
    int n = 0;
    for (int value = start[i]; value > 1; value /= 3) {
      if (value % 7 == 0)
        break;
      n++;
    }
    count[i] = n;
  }
#pragma endscop
}
