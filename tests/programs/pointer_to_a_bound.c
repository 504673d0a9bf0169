/* A store through the pointer may change the global that bounds the loop.
   expect: the new code ran 1 time, the fallback 1 time */
#include "../check.h"

int count = 20;
static int cells[20];

static void clear(int *cell) {
#pragma scop
  for (int i = 0; i < count; i++)
    cell[i] = 0;
#pragma endscop
}

int main(void) {
  FILL(int, cells, 1);
  clear(cells);
  int *volatile hidden = &count;
  clear(hidden);
  SHOW(cells);
  SHOW(count);
}
