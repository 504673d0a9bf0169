/* Only for every fourth `i` does an iteration of `j` write what the others read. */
#include "../check.h"

static unsigned d[80][80];

static void update(int n) {
#pragma scop
  for (int i = -2; i < n; i++)
    for (int j = 0; j < 17; j += 2)
      for (int k = 0; k < 3; k++)
        d[25 + j][25 - j + k] = d[25 + j][25 - j + k] * 3 + d[25 + j + i][25 + j + k];
#pragma endscop
}

int main(void) {
  FILL(unsigned, d, 1);
  update(3);
  update(33);
  SHOW(d);
}
