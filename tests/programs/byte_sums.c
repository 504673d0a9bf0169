/* Matrix-vector products of signed, unsigned and plain bytes. */
#include "../check.h"

enum { ROWS = 301, COLUMNS = 1056, GROUP = 32 };

static signed char weights[ROWS * COLUMNS], signs[COLUMNS];
static unsigned char levels[COLUMNS];
static char letters[ROWS * COLUMNS];
static float scales[ROWS * COLUMNS / GROUP], results[ROWS];
static int sums[ROWS];

static void mixed(int rows, int n, const signed char *w, const unsigned char *x) {
#pragma scop
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < n; j++)
      sums[i] += w[i * n + j] * x[j];
#pragma endscop
}

static int plain(int n, const char *x, const char *y) {
  int sum = 7;
#pragma scop
  for (int j = 1; j < n; j++)
    sum += x[j - 1] * y[j];
#pragma endscop
  return sum;
}

static void in_groups(int rows, int groups, const signed char *w, const signed char *x) {
#pragma scop
  for (int i = 0; i < rows; i++) {
    float all = 0;
    for (int g = 0; g < groups; g++) {
      int own = 0;
      for (int j = 0; j < GROUP; j++)
        own += (int)w[(i * groups + g) * GROUP + j] * (int)x[g * GROUP + j];
      all += own * scales[i * groups + g];
    }
    results[i] = all;
  }
#pragma endscop
}

int main(void) {
  static const int widths[] = {COLUMNS, 1055, 97, 31};
  for (int at = 0; at < ROWS * COLUMNS; at++)
    letters[at] = (char)(weights[at] = (signed char)(at % 5 ? at * 77 % 256 - 128 : -128));
  for (int at = 0; at < COLUMNS; at++)
    levels[at] = (unsigned char)(signs[at] = (signed char)(at % 3 ? at * 31 % 256 - 128 : -128));
  FILL(float, scales, 0.1);
  for (int at = 0; at < 4; at++) {
    mixed(ROWS, widths[at], weights, levels);
    in_groups(ROWS, widths[at] / GROUP, weights, signs);
    printf("%d\n", plain(30 * widths[at], letters, letters + 11));
    SHOW(sums), SHOW(results);
  }
}
