/* Chains of stencils. Only an array that no other code can read may become a temporary of each tile. */
#include <stdlib.h>

#include "../check.h"

#define WIDTH 4400

static float in[70][WIDTH], out[70][WIDTH], across[70][WIDTH], shown[70][WIDTH];

static void on_the_heap(int m, int n) {
  float *rows = malloc(sizeof *rows * (size_t)(m * n));
  if (!rows)
    return;
#pragma scop
  for (int y = 0; y < m; y++)
    for (int x = 0; x < n; x++)
      rows[y * n + x] = in[y][x > 0 ? x - 1 : 0] + 2 * in[y][x];
  for (int y = 0; y < m; y++)
    for (int x = 0; x < n; x++)
      out[y][x] = rows[(y > 0 ? y - 1 : 0) * n + x] - rows[(y < m - 1 ? y + 1 : y) * n + x];
#pragma endscop
  free(rows);
}

static void three_stages(int m, int n) {
  static float down[70][WIDTH];
#pragma scop
  for (int y = 0; y < m; y++)
    for (int x = 0; x < n - 2; x++) {
      across[y][x + 1] = 0;
      for (int u = 0; u < 3; u++)
        across[y][x + 1] += in[y][x + u];
    }
  for (int y = 0; y < m - 2; y++)
    for (int x = 1; x < n - 1; x++)
      down[y][x] = across[y][x] - across[y + 2][x];
  for (int y = 1; y < m - 2; y++)
    for (int x = 3; x < n - 1; x++)
      out[y][x] += down[y - 1][x - 2] * down[y][x] + across[y][x];
#pragma endscop
}

/* Its last row comes from an earlier call. */
static void with_memory(int m, int n) {
  static float kept[70][WIDTH];
#pragma scop
  for (int y = 0; y < m; y++)
    for (int x = 0; x < n; x++)
      kept[y][x] = in[y][x] * in[y][x];
  for (int y = 0; y < m; y++)
    for (int x = 0; x < n; x++)
      out[y][x] = kept[y][x] + kept[y + 1][x];
#pragma endscop
}

static void read_later(int m, int n) {
#pragma scop
  for (int y = 0; y < m; y++)
    for (int x = 0; x < n; x++)
      shown[y][x] = in[y][x] + 1;
  for (int y = 1; y < m; y++)
    for (int x = 0; x < n; x++)
      out[y][x] = shown[y][x] * shown[y - 1][x];
#pragma endscop
}

int main(void) {
  static const int sizes[][2] = {{69, WIDTH}, {33, 4097}, {32, 7}, {1, 1}};
  FILL(float, in, 0.37);
  for (int at = 0; at < 4; at++) {
    on_the_heap(sizes[at][0], sizes[at][1]);
    SHOW(out);
    three_stages(sizes[at][0], sizes[at][1]);
    SHOW(out);
    with_memory(sizes[at][0], sizes[at][1]);
    SHOW(out);
    read_later(sizes[at][0], sizes[at][1]);
    SHOW(out);
    SHOW(shown);
  }
}
