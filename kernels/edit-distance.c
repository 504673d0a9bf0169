/* The table of edit distances between the prefixes of two strings. */
#include "../polybench/harness.h"

#define M PICK(30, 200, 1500, 8000, 16000)
#define N PICK(40, 220, 1600, 9000, 18000)
#define LESSER(a, b) ((a) < (b) ? (a) : (b))

NOINLINE static void kernel(int m, int n, const char *a, const char *b, int d[m + 1][n + 1]) {
#pragma scop
  for (int i = 1; i <= m; i++)
    for (int j = 1; j <= n; j++) {
      int change = d[i - 1][j - 1] + (a[i - 1] != b[j - 1]);
      int gap = LESSER(d[i - 1][j], d[i][j - 1]) + 1;
      d[i][j] = LESSER(change, gap);
    }
#pragma endscop
}

int main(void) {
  int (*d)[N + 1] = allocate((M + 1) * (N + 1) * sizeof(int));
  char *text = allocate(M + N);
  for (int i = 0; i < M + N; i++)
    text[i] = "acgt"[random_below(4)];
  for (int i = 0; i <= M; i++)
    d[i][0] = i;
  for (int j = 0; j <= N; j++)
    d[0][j] = j;

  kernel(M, N, text, text + M, d);
  REPORT(d, M + 1);
  return 0;
}
