/* Running sums of integers, which get vectors, and some that only look like them. */
#include "../check.h"

enum { COUNT = 20000, SIDE = 140 };

static int terms[COUNT], sums[COUNT];
static unsigned wrapping[COUNT], table[SIDE][SIDE];
static long last;

static void from_the_element_before(int n, const int *x, int *y) {
#pragma scop
  for (int i = 1; i < n; i++)
    y[i] = y[i - 1] - x[i];
#pragma endscop
}

static void in_place(int n) {
#pragma scop
  for (int i = 1; i < n; i++)
    wrapping[i] += wrapping[i - 1];
#pragma endscop
}

static int offsets(int n, int sum) {
#pragma scop
  for (int i = 0; i < n; i++) {
    sums[i] = sum;
    sum += terms[i];
  }
#pragma endscop
  return sum;
}

static void summed_areas(int n) {
#pragma scop
  for (int y = 1; y < n; y++) {
    unsigned row = 0;
    for (int x = 0; x < n; x++) {
      row += wrapping[x] >> 3;
      table[y][x] = table[y - 1][x] + row;
    }
  }
#pragma endscop
}

/* Each term is overwritten before it is added. */
static void overwritten_terms(int n) {
#pragma scop
  for (int i = 0; i < n; i++) {
    wrapping[i] = (unsigned)last & 255;
    last += wrapping[i];
  }
#pragma endscop
}

/* The sum is one of its own terms. */
static void own_term(int n, int at) {
#pragma scop
  for (int i = 0; i < n; i++) {
    wrapping[at] += wrapping[i];
    sums[i] = (int)(wrapping[at] & 1023);
  }
#pragma endscop
}

static void two_back(int n) {
#pragma scop
  for (int i = 2; i < n; i++)
    wrapping[i] = wrapping[i - 1] + wrapping[i - 2];
#pragma endscop
}

int main(void) {
  static const int sizes[] = {COUNT, 0, 1, 9001};
  /* Two neighbouring terms overflow if they are added first. */
  for (int i = 0; i < COUNT; i++)
    terms[i] = (i % 4 == 1 || i % 4 == 2 ? 1 : -1) * 2000000000 + i % 3, wrapping[i] = (unsigned)i * 2654435761u;
  for (int at = 0; at < 4; at++) {
    printf("%d\n", offsets(sizes[at], at));
    SHOW(sums);
    sums[0] = 0;
    from_the_element_before(sizes[at] - 3, terms + 3, sums);
    SHOW(sums);
    in_place(sizes[at]);
    summed_areas(sizes[at] % (SIDE + 1));
    own_term(sizes[at], 50);
    SHOW(sums);
    SHOW(wrapping);
    two_back(sizes[at]);
    SHOW(wrapping);
    last = 3;
    overwritten_terms(sizes[at]);
    in_place(sizes[at]);
    SHOW(wrapping);
    SHOW(table);
  }
  return 0;
}
