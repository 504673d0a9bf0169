/* Signs of quotients, narrow types, labels, chained assignments, enums and whole structs. */
#include "../check.h"

enum { LOW = -17, HIGH = 23 };
typedef struct {
  float x, y;
  short tag;
  short spare;
} Point;

static signed char c[50];
static unsigned short s[50];
static _Bool flags[50];
static int a[50], b[50], quotients[40];
static Point p[50], q[50];
static volatile int port;
static _Atomic int tickets;

static void kernel(int n, int low) {
#pragma scop
signs:
  for (int i = low; i < HIGH; i += 3)
  inner:
    quotients[20 + i / 4] += i % 5 + quotients[10 + i % -7] / -3;
  for (int i = n - 1; i >= 0; i -= 2) {
    c[i] += 200, c[i] *= 3, c[i] >>= 1, c[i] /= -2, c[i] ^= 0x1ff, c[i] -= 0.75 * (c[i] > 0);
    s[i] <<= 9, s[i] %= 1001, s[i] |= 0x12345, s[i] &= ~8, s[i]--;
    flags[i] += 2;
    a[i] = b[i] = c[i] = s[i] + 1000;
  }
  for (long i = 1; i < n; i++) {
    q[i] = p[i - 1];
    p[i].x += q[i].y;
    p[i].tag++;
  }
#pragma endscop
#pragma scop
  for (int j = 0; j < 3; j++)
    for (int i = 0; i < n; i++) {
      port = port % 1000 * 3 + a[i];
      b[i] += tickets++;
    }
#pragma endscop
}

int main(void) {
  FILL(signed char, c, 1);
  FILL(unsigned short, s, 500);
  FILL(int, quotients, 1);
  for (int i = 0; i < 50; i++)
    p[i] = (Point){i, 2 * i, 32767, 0};
  kernel(0, 30), kernel(50, LOW);
  SHOW(c), SHOW(s), SHOW(flags), SHOW(a), SHOW(b), SHOW(quotients), SHOW(p), SHOW(q);
  printf("%d %d\n", port, tickets);
  return 0;
}
