/* `memset`, `memcpy` and `memmove` as loops. */
#include <string.h>

#include "../check.h"

#define N 24
struct point {
  float x, y;
};
struct buffer {
  int length, items[N];
};
static double a[N][N], b[N][N], line[N * N + 8];
static short marks[N][N];
static char text[N][N];
static struct point points[N][4], start[4];

static void copy(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); }

static void rows(int n, int m) {
#pragma scop
  memset(marks, 0x81, sizeof marks);
  for (int i = 0; i < n; i++) {
    const size_t bytes = m * sizeof(double);
    copy(b[i], &a[i][0], bytes);
    memset(text[i] + 1, 'a' + i, m - 1);
    memset(&marks[i][2], 0, (m - 2) << 1);
    memcpy(points[i], start, sizeof start);
    memset(&points[i][i % 4], 0, sizeof(struct point));
  }
  memcpy(line, a[0], 5 * N * sizeof **a);
  memset(a[N / 2], 0, (N + 3) * sizeof(double));
#pragma endscop
}

static void shifts(int n, int to, int from) {
#pragma scop
  for (int i = 0; i < n; i++)
    memmove(&b[i][to], b[i] + from, (n - 4) * sizeof(double));
  memmove(a[1], a[0], (n - 1) * sizeof a[0]);
#pragma endscop
}

static void between(int n, size_t bytes, double *to, const double *from) {
#pragma scop
  memmove(to, from, bytes);
  for (int i = 0; i < n; i++)
    to[i] += i;
#pragma endscop
}

static void variable(int n, int m, double grid[n][m], struct buffer *restrict own) {
#pragma scop
  memset(grid, 0, sizeof(double) * m * (n - 1));
  for (int i = 0; i < n; i++)
    grid[i][i % 3] += sizeof grid[0] / sizeof **grid;
  memset(own->items, -1, own->length * sizeof(int));
#pragma endscop
}

int main(void) {
  FILL(double, a, 1);
  FILL(double, line, 2);
  FILL(float, start, 1);
  for (int n = N; n > 4; n -= 7) {
    struct buffer own = {n};
    rows(n, n - 1);
    shifts(n, n % 4, 1);
    between(n, 8 * n, line, line + 2 * n);
    between(n, 8 * n, line + 1, line);
    between(n, 8 * n + 3, line + 99, line);
    SHOW(a), SHOW(b), SHOW(line), SHOW(marks), SHOW(text), SHOW(points);
    variable(n, 5, (double(*)[5])line, &own);
    SHOW(line), SHOW(own);
  }
}
