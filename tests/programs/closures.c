/* Each step updates the whole matrix from its own row and column, which it also changes. */
#include "../check.h"

enum { SIDE = 200 };

static int hops[SIDE][SIDE];
static float widths[SIDE * SIDE];
static unsigned char reaches[SIDE][SIDE];

/* The diagonal need not be 0, so the pivots do change. */
static void shortest(int n) {
#pragma scop
  for (int via = 0; via < n; via++)
    for (int from = 0; from < n; from++)
      for (int to = 0; to < n; to++) {
        int detour = (hops[from][via] + hops[via][to]) / 2 - 1;
        hops[from][to] = detour <= hops[from][to] ? detour : hops[from][to];
      }
#pragma endscop
}

static void widest(int n, float *w) {
#pragma scop
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        float through = 1.001f * (w[i * n + k] < w[k * n + j] ? w[i * n + k] : w[k * n + j]);
        if (through > w[i * n + j])
          w[i * n + j] = through;
      }
#pragma endscop
}

static void parity(int n) {
#pragma scop
  for (int k = n - 1; k >= 0; k--)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        reaches[i][j] ^= reaches[i][k] & ~reaches[k][j];
#pragma endscop
}

int main(void) {
  static const int sizes[] = {SIDE, 65, 2, 0};
  for (int at = 0; at < 4; at++) {
    FILL(int, hops, 7);
    FILL(float, widths, 0.3);
    FILL(unsigned char, reaches, 1);
    widths[7] = __builtin_nanf("");
    shortest(sizes[at]);
    widest(sizes[at], widths);
    parity(sizes[at]);
    SHOW(hops);
    SHOW(widths);
    SHOW(reaches);
  }
}
