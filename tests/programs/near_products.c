/* Statements that differ a little from a matrix product, and keep its block in registers. */
#include "../check.h"

static double a[45][45], b[45][45], c[45][45], e[45][45];
static signed char small[45][45];
static unsigned char bytes[45][45];
static short halves[45][45];
static int sums[45][45];
static float x[9][8][8], y[9][8][8], z[9][8][8];

static void reversed(int n, int p) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < p; k++)
        c[n - 1 - i][n - 1 - j] += a[i][k] * b[k][j];
#pragma endscop
}

static void weighted(int n, int p) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < p; k++)
        c[i][j] += a[i][k] * b[k][j] * e[j][i];
#pragma endscop
}

/* Both products of a pair can be 2^30, and their sum then fits only beside a negative one. */
static void extremes(int n, int p) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      int sum = -2000000000;
      for (int k = 0; k < p; k++)
        sum += halves[i][k] * halves[j][k];
      sums[i][j] = sum;
    }
#pragma endscop
}

static void quantised(int n, int p, signed char zero) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = p - 1; k >= 0; k--)
        sums[i][j] -= (small[i][k] - zero) * bytes[k][j];
#pragma endscop
}

static void batch(int count) {
#pragma scop
  for (int at = 0; at < count; at++)
    for (int i = 0; i < 8; i++)
      for (int j = 0; j < 8; j++)
        for (int k = 0; k < 8; k++)
          z[at][i][j] += 2 * x[at][k][i] * y[at][k][j];
#pragma endscop
}

int main(void) {
  FILL(double, a, 0.3);
  FILL(double, b, 0.7);
  FILL(double, e, 0.1);
  FILL(float, x, 0.3);
  FILL(float, y, 0.9);
  for (int i = 0; i < 45; i++)
    for (int j = 0; j < 45; j++) {
      small[i][j] = (signed char)((37 * i + 11 * j) % 256 - 128);
      bytes[i][j] = (unsigned char)(255 - 7 * i * j);
      halves[i][j] = (short)(j < 2 ? -32768 : i * j - 900);
    }
  for (int p = 44; p <= 45; p++) {
    reversed(89 - p, p);
    weighted(p, p);
    SHOW(c);
    extremes(p, p);
    SHOW(sums);
    quantised(45, p, -128);
    SHOW(sums);
    batch(p - 36);
    SHOW(z);
  }
}
