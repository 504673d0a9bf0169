#include <stdlib.h>
#include <string.h>

/* All arithmetic is unsigned, so that any change of order shows and nothing overflows. */
enum { SIZE = 80 };
typedef unsigned Grid[SIZE][SIZE];
struct Box {
  unsigned cells[SIZE][SIZE], count;
};

static unsigned s, x[SIZE], y[SIZE];
static Grid a, b;
static struct {
  Grid grids[4];
  struct Box box;
} pool;

static int clamp(int v, int low, int high) { return v < low ? low : v > high ? high : v; }
static unsigned blend(unsigned p, unsigned char q) {
  unsigned sum = p * 3 + q;
  if (sum & 16)
    return sum >> 1;
  return sum + s;
}
static void add_to(int n, unsigned *to, const unsigned *from) {
  for (int i = 0; i < n; i++)
    to[i] = to[i] * 3 + from[i];
}
__attribute__((weak)) unsigned mix(unsigned *p) { return *p = *p * 3 + (s += x[26] + a[27][26]); }

#define PARAMETERS int n, int m, int pitch, Grid c, Grid d, unsigned *flat, unsigned **rows, struct Box *box

static unsigned kernel(PARAMETERS) {
  int i = 0, j = 0, k = 0, at = 25;
  unsigned t = 1, u = 2, w[3] = {3, 4, 5}, v[SIZE] = {6};
  /* marked */
  return ((i * 31u + j) * 31 + k) * 31 + t;
}

__attribute__((optimize("O0"))) static unsigned plain(PARAMETERS) {
  int i = 0, j = 0, k = 0, at = 25;
  unsigned t = 1, u = 2, w[3] = {3, 4, 5}, v[SIZE] = {6};
  /* plain */
  return ((i * 31u + j) * 31 + k) * 31 + t;
}

__attribute__((optimize("O0"))) static unsigned long result(unsigned function(PARAMETERS), int n, int m, int overlap) {
  struct {
    unsigned *words;
    size_t bytes;
  } all[] = {{&s, sizeof s}, {x, sizeof x}, {y, sizeof y}, {*a, sizeof a}, {*b, sizeof b}, {**pool.grids, sizeof pool}};
  unsigned *rows[SIZE], next = 1;
  for (int one = 0; one < 6; one++)
    for (size_t at = 0; at < all[one].bytes / 4; at++)
      all[one].words[at] = (next = next * 1664525 + 1013904223) >> 3;
  for (int at = 0; at < SIZE; at++)
    rows[at] = pool.grids[3][overlap == 3 ? at / 2 : at * 7 % SIZE];
  unsigned long hash = function(n, m, overlap == 4 ? 5 : SIZE, pool.grids[0], overlap == 1 ? pool.grids[0] + 1 : overlap == 2 ? a : pool.grids[1],
                                *pool.grids[2], rows, &pool.box);
  for (int one = 0; one < 6; one++)
    for (size_t at = 0; at < all[one].bytes / 4; at++)
      hash = hash * 1000003 + all[one].words[at];
  return hash;
}

int main(void) {
  static const int calls[][3] = {{0, 3, 0}, {-2, 0, 0}, {5, 1, 0}, {13, 21, 0}, {22, 18, 0}, {11, 12, 1}, {12, 11, 2}, {10, 9, 3}, {9, 14, 4}};
  for (int at = 0; at < 9; at++)
    if (result(kernel, calls[at][0], calls[at][1], calls[at][2]) != result(plain, calls[at][0], calls[at][1], calls[at][2]))
      abort();
  return 0;
}
