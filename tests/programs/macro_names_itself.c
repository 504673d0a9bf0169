/* Headers define enumerators as macros of themselves, so that they can be tested for. */
#include "../check.h"

enum { SIZE = 30 };
#define SIZE SIZE
static int a[SIZE];

int main(void) {
#pragma scop
  for (int i = 0; i < SIZE; i++)
    a[i] = i * SIZE;
#pragma endscop
  SHOW(a);
}
