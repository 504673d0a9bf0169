/* Scalars and small arrays that every iteration reuses, some of them read after the region. */
#include "../check.h"

enum { N = 37 };
static double a[N][N], b[N][N], c[N][N], row[N], last;

static void mapped(int n, int m) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      last = c[i][j];
      for (int k = 0; k < m; k++)
        last -= a[i][k] * b[k][j];
      c[i][j] = last / 3;
    }
#pragma endscop
}

/* The element is in use, and has another type. */
static float expanded(int n, int m) {
  float sum = -1;
#pragma scop
  for (int i = n - 1; i >= 0; i--)
    for (int j = 1; j < n; j += 2) {
      sum = 0;
      for (int k = 0; k < m; k++)
        sum += a[i][k] * b[k][j];
      c[i][j] = sum + c[i][j] / 2;
    }
#pragma endscop
  return sum;
}

static void array(int n, int m) {
#pragma scop
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++)
      row[j] = a[i][j] + a[i][m - 1 - j] / 4;
    for (int j = 0; j < m; j++)
      a[i][j] = row[j] - row[0];
  }
#pragma endscop
}

static double delayed(int n, int m) {
  double previous = 5;
  float older;
#pragma scop
  for (int j = 0; j < m; j++) {
    previous = 0, older = 1;
    for (int i = 0; i < n; i++) {
      b[i][j] = a[i][j] + previous / 2 + older;
      older = previous;
      previous = b[i][j];
    }
  }
#pragma endscop
  return previous;
}

static void local(int n, int m) {
  double t, swapped;
  short narrow;
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      narrow = (i + 900) * (j + 70);
      t = a[i][j] + narrow;
      a[i][j] = t / 7;
      if (b[i][j] > t) {
        swapped = b[i][j];
        b[i][j] = c[i][j];
        c[i][j] = swapped;
      }
    }
#pragma endscop
}

/* A value that an iteration may keep from the one before. */
static double carried(int n, int m) {
  double kept = 2;
#pragma scop
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++)
      if (a[i][j] > 40)
        kept = a[i][j];
    row[i] = kept;
  }
#pragma endscop
  return kept;
}

static void wasted(int n, int m) {
  double unread = 0;
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      unread += a[i][j];
      last = c[i][j];
      b[i][j] = 0;
      b[i][j] = last;
      c[i][j] = b[i][j];
    }
#pragma endscop
}

int main(void) {
  static const int sizes[][2] = {{0, 5}, {4, 0}, {1, 1}, {2, 2}, {N, 30}};
  for (int at = 0; at < 5; at++) {
    int n = sizes[at][0], m = sizes[at][1];
    FILL(double, a, 0.5);
    FILL(double, b, 0.3);
    FILL(double, c, 0.7);
    mapped(n, m), SHOW(last), array(n, m), SHOW(row);
    printf("%a\n", expanded(n, m));
    printf("%a\n", delayed(n, m));
    printf("%a\n", carried(n, m));
    local(n, m), SHOW(b), wasted(n, m);
    SHOW(a), SHOW(b), SHOW(c), SHOW(row), SHOW(last);
  }
}
