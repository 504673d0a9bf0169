/* Histograms, of which each thread counts a part in a table of its own. */
#include <stdlib.h>

#include "../check.h"

enum { COUNT = 3000000, WIDTH = 1500 };

static unsigned char pixels[COUNT];
static int levels[COUNT], whole[100];
static short narrow[256];

static void bytes(int n, const unsigned char *data, int *counts) {
#pragma scop
  for (int i = 0; i < n; i++)
    counts[data[i]]++;
#pragma endscop
}

static void weighed(int n, int shift, long *sums) {
#pragma scop
  for (int pass = 0; pass < 2; pass++) {
    for (int bin = 0; bin < 64; bin++)
      sums[bin] /= 3;
    for (int i = 0; i < n; i++)
      if (pixels[i] != 7)
        sums[(levels[i] >> shift) & 63] -= 1000 - 30 * pixels[i];
  }
#pragma endscop
}

static void clamped(int n) {
#pragma scop
  for (int i = 0; i < n; i++) {
    int bin = levels[i] / 8;
    if (bin > 99)
      bin = 99;
    whole[bin] += 2;
  }
#pragma endscop
}

static void two_of_an_image(int rows, int columns, unsigned char image[][WIDTH]) {
#pragma scop
  for (int y = rows - 1; y >= 0; y--)
    for (int x = 1; x < columns; x++) {
      narrow[image[y][x]]++;
      narrow[image[y][x - 1] ^ 128]--;
    }
#pragma endscop
}

/* The count so far is used, so it keeps its order. */
static void ranks(int n, int *counts) {
#pragma scop
  for (int i = 0; i < n; i++)
    levels[i] = counts[pixels[i]]++ & 1023;
#pragma endscop
}

int main(void) {
  static const int sizes[] = {COUNT, 0, 1, 400001};
  int *counts = calloc(256, sizeof *counts);
  long sums[64] = {5};
  for (int i = 0; i < COUNT; i++)
    pixels[i] = (unsigned char)(i % 37 + i % 1000 / 333), levels[i] = i % 1013;
  for (int at = 0; at < 4; at++) {
    bytes(sizes[at], pixels, counts);
    weighed(sizes[at], at, sums);
    clamped(sizes[at]);
    two_of_an_image(sizes[at] / WIDTH, WIDTH - at, (void *)pixels);
    ranks(sizes[at], counts);
    for (int bin = 0; bin < 40; bin++)
      printf("%d ", counts[bin]);
    SHOW(sums);
    SHOW(whole);
    SHOW(narrow);
    SHOW(levels);
  }
  free(counts);
  return 0;
}
