/* Every conversion and spelling survives, and counters keep their types in expressions. */
#include "../check.h"

typedef unsigned char byte;
enum { DOWN = -3, WIDTH = 50 };
static byte small[WIDTH];
static long long wide[WIDTH];
static float single[WIDTH];
static long double extended[WIDTH];

static void kernel(unsigned n, size_t m) {
#pragma scop
  for (unsigned i = 0; i < n; i++) {
    small[i] += 200 + (i - 5 > 100) - DOWN;
    small[i] >>= 1;
    wide[i] = (1LL << 40) + - -(long long)i + (i - 7) / 2 + sizeof(short) + 'a';
  }
  for (size_t i = 0; i < m; i++) {
    single[i] = single[i] * 0.1f + single[i] * 0.1 - (1 - (2 - single[i])) / (0x1.8p1f * 3);
    extended[i] = single[i] / 3.0L;
  }
  for (short i = -9; i < 9; i++)
    wide[i / 2 + 10] += wide[i % 4 + 20] ^ (i & 6) << 2;
#pragma endscop
}

int main(void) {
  FILL(byte, small, 2);
  FILL(float, single, 0.37);
  kernel(WIDTH, WIDTH);
  SHOW(small);
  SHOW(wide);
  SHOW(single);
  printf("%La\n", extended[7]);
}
