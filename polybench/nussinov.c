/* Nussinov's RNA folding: best[i][j] is the most nested pairs that bases i to
   j can form. Two bases pair if their codes add up to 3 and they are not
   neighbours. */
#include "harness.h"

#define N PICK(60, 180, 500, 2500, 5500)

#define LARGER(x, y) ((x) >= (y) ? (x) : (y))

NOINLINE static void kernel(int n, char VEC(rna, N), int MAT(best, N, N)) {
  int i, j, k;

#pragma scop
  for (i = N_ - 1; i >= 0; i--)
    for (j = i + 1; j < N_; j++) {
      if (j - 1 >= 0)
        best[i][j] = LARGER(best[i][j], best[i][j - 1]);
      if (i + 1 < N_)
        best[i][j] = LARGER(best[i][j], best[i + 1][j]);
      if (j - 1 >= 0 && i + 1 < N_) {
        if (i < j - 1)
          best[i][j] = LARGER(best[i][j], best[i + 1][j - 1] + (rna[i] + rna[j] == 3 ? 1 : 0));
        else
          best[i][j] = LARGER(best[i][j], best[i + 1][j - 1]);
      }
      for (k = i + 1; k < j; k++)
        best[i][j] = LARGER(best[i][j], best[i][k] + best[k + 1][j]);
    }
#pragma endscop
}

int main(void) {
  char *rna = allocate(sizeof(char[N]));
  int (*best)[N] = allocate(sizeof(int[N][N]));

  for (int i = 0; i < N; i++)
    rna[i] = (char)random_below(4);

  kernel(N, rna, best);
  REPORT(best, N);
  return 0;
}
