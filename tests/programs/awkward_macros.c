/* Macros that cannot be expanded apart from their uses. */
#include "../check.h"

enum { SIZE = 30, BASE = 4 };
#define SIZE SIZE
#define BASE (BASE + 1)
#define ADD(p, q, ...) ((p) + (q))
#define SUM(...) ADD(__VA_ARGS__, 0)
#define BOTH(p, q) ((p) * (q))
#define PAIR 2, 3
#define SPREAD(pair) BOTH(pair)
#define OPEN (
#define GROUP OPEN
#define CLOSE )
#define REAL(whole) whole##.5
#define FOR(i, n) for (int i = 0; i < n; i++)
static double a[SIZE];

int main(void) {
#pragma scop
  FOR(i, SIZE) a[i] = GROUP SUM(i, BASE) + SPREAD(PAIR) CLOSE * REAL(2);
#pragma endscop
  SHOW(a);
}
