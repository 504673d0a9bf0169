/* The program's own threads each run the region on their row.
   expect: the new code ran 8 times */
#include "../check.h"

static double rows[8][400];

static void fill(int row) {
#pragma scop
  for (int i = 0; i < 400; i++)
    rows[row][i] += i * row;
#pragma endscop
}

int main(void) {
#pragma omp parallel for
  for (int row = 0; row < 8; row++)
    fill(row);
  SHOW(rows);
}
