/* Sums over windows, at sizes that take each version of their blocks, and blocks that move back at the edges. */
#include <stdio.h>
#include <stdlib.h>

static void correlation(int m, int n, int p, int q, float w[p + 1][q], float in[m + p][n + q], float out[m][n]) {
#pragma scop
  for (int y = 0; y < m; y++)
    for (int x = 0; x < n; x++) {
      float sum = 0;
      for (int v = 0; v < p; v++)
        for (int u = 0; u < q; u++)
          sum += w[v][u] * in[y + v][x + u];
      out[y][x] = sum / 3;
    }
#pragma endscop
}

/* The window is mirrored, and its weights are integers. */
static void convolution(int m, int n, float in[m + 6][n + 6], float out[m][n]) {
#pragma scop
  for (int y = 0; y < m; y++)
    for (int x = 0; x < n; x++)
      for (int v = 0; v < 7; v++)
        for (int u = 0; u < 7; u++)
          out[y][x] += (v + 2 * u) * in[y + 6 - v][x + 6 - u];
#pragma endscop
}

/* The rows of the window count down in its inner loop, and each point is compared with the centre. */
static void contrast(int m, int n, int p, int q, float in[m + p][n + q], float out[m][n]) {
#pragma scop
  for (int y = 0; y < m; y++)
    for (int x = 0; x < n; x++)
      for (int u = 0; u < q; u++)
        for (int v = p - 1; v >= 0; v--) {
          float step = in[y + v][x + u] - in[y][x];
          out[y][x] = 0.5f * out[y][x] + (step > 0 ? step : 0);
        }
#pragma endscop
}

static void layer(int filters, int m, int n, int p, int q, const float *w, const float *in, float *out) {
#pragma scop
  for (int f = 0; f < filters; f++)
    for (int y = 0; y < m; y++)
      for (int x = 0; x < n; x++) {
        float sum = w[f];
        for (int c = 0; c < 3; c++)
          for (int v = 0; v < p; v++)
            for (int u = 0; u < q; u++)
              sum += w[((f * 3 + c) * p + v) * q + u] * in[(c * (m + p) + y + v) * (n + q) + x + u];
        out[(f * m + y) * n + x] = sum;
      }
#pragma endscop
}

static void clamped(int m, int n, int r, float *w, float in[m][n], float out[m][n]) {
#pragma scop
  for (int y = 0; y < m; y++)
    for (int x = 0; x < n; x++)
      for (int v = -r; v <= r; v++)
        for (int u = -r; u <= r; u++) {
          int row = y + v < 0 ? 0 : y + v >= m ? m - 1 : y + v, column = x - u < 0 ? 0 : x - u >= n ? n - 1 : x - u;
          out[y][x] += w[(v + r + u * u) % 2] * in[row][column];
        }
#pragma endscop
}

/* Its rows wrap around, it has zeros beside them, and its elements are bytes. */
static void cylinder(int m, int n, unsigned char in[m][n], float out[m][n]) {
#pragma scop
  for (int y = 0; y < m; y++)
    for (int x = 0; x < n; x++)
      for (int v = 0; v < 5; v++)
        for (int u = 0; u < 4; u++)
          out[y][x] += (v + 1) * (x + u < n ? in[(y - v + 2 * m) % m][x + u] * 0.3f : 0);
#pragma endscop
}

/* Small products read their operands in place too. A row of these is two vectors that overlap. */
static void small_products(int count, float in[][12][21], float out[][17][21]) {
#pragma scop
  for (int e = 0; e < count; e++)
    for (int i = 0; i < 17; i++)
      for (int j = 0; j < 21; j++)
        for (int k = 0; k < 12; k++)
          out[e][i][j] += (i - k) * in[e][k][j];
#pragma endscop
}

static void *floats(int count) {
  static unsigned state;
  float *values = malloc(count * sizeof *values);
  for (int at = 0; at < count; at++)
    values[at] = (float)((state = state * 1664525 + 1013904223) >> 24) / 77;
  return values;
}

static void show(float *values, int count) {
  double sum = 0;
  for (int at = 0; at < count; at++)
    sum += (double)values[at] * (at % 13 + 1);
  printf("%a\n", sum);
  free(values);
}

int main(void) {
  static const int sizes[][5] = {{37, 150, 5, 4, 7}, {64, 64, 3, 3, 6}, {50, 200, 2, 6, 3}, {3, 700, 9, 2, 2},
                                 {130, 21, 4, 5, 13}, {250, 7, 6, 6, 8}, {400, 3, 5, 5, 7},  {9, 4200, 3, 2, 2},
                                 {40, 70, 0, 3, 7}};
  for (unsigned at = 0; at < sizeof sizes / sizeof *sizes; at++) {
    int m = sizes[at][0], n = sizes[at][1], p = sizes[at][2], q = sizes[at][3], filters = sizes[at][4];
    void *w = floats(3 * filters * (p + 1) * q), *image = floats((m + p) * (n + q)), *out;
    void *padded = floats((m + 6) * (n + 6)), *planes = floats(3 * (m + p) * (n + q)), *batch = floats(m * 12 * 21);
    correlation(m, n, p, q, w, image, out = floats(m * n)), show(out, m * n);
    convolution(m, n, padded, out = floats(m * n)), show(out, m * n);
    contrast(m, n, p, q, image, out = floats(m * n)), show(out, m * n);
    layer(filters, m, n, p, q, w, planes, out = floats(filters * m * n)), show(out, filters * m * n);
    clamped(m, n, at == 5 ? 25 : p, w, image, out = floats(m * n)), show(out, m * n);
    cylinder(m, n, image, out = floats(m * n)), show(out, m * n);
    small_products(m, batch, out = floats(m * 17 * 21)), show(out, m * 17 * 21);
    free(w), free(image), free(padded), free(planes), free(batch);
  }
  return 0;
}
