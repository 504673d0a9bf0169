/* Sizes that only the run knows, large enough for threads, with one short side at a time. */
#include <math.h>

#include "../../check.h"

enum { ROOM = 1 << 18 };
static float a[ROOM], b[ROOM], c[ROOM], d[ROOM];

static void soften(int batches, int rows, int length, const float *in, float *out) {
#pragma scop
  for (int i = 0; i < batches; i++)
    for (int j = 1; j < rows; j++) {
      float norm = 0;
      for (int k = 0; k < length; k++)
        norm += tanhf(in[(i * rows + j) * length + k]);
      out[i * rows + j] = norm;
    }
#pragma endscop
}

static void layer(int batches, int rows, int m, int n, float scale, const float *in, const float *weights, float *out) {
#pragma scop
  for (int u = 0; u < batches; u++)
    for (int i = 0; i < rows; i++)
      for (int k = 0; k < n; k++) {
        float part = scale * in[(u * rows + i) * n + k];
        for (int j = 0; j < m; j++)
          out[(u * rows + i) * m + j] += part * weights[j * n + k];
      }
#pragma endscop
}

static void factorise(int n, float *x) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float rest = x[i * n + j];
      for (int k = 0; k < (i < j ? i : j); k++)
        rest -= x[i * n + k] * x[k * n + j];
      x[i * n + j] = j < i ? rest / x[j * n + j] : rest;
    }
#pragma endscop
}

int main(void) {
  static const int soft[][3] = {{2, 301, 200}, {61, 2, 2000}, {1, 8, 30000}, {3, 1, 9}};
  static const int layers[][4] = {{3, 70, 517, 500}, {1, 1101, 229, 230}, {23, 5, 701, 370}, {1, 2, 3, 4}};
  FILL(float, a, 0.01);
  FILL(float, b, 0.003);
  for (int at = 0; at < 4; at++) {
    soften(soft[at][0], soft[at][1], soft[at][2], a, c);
    layer(layers[at][0], layers[at][1], layers[at][2], layers[at][3], 0.3f, a, b, d);
    SHOW(c);
    SHOW(d);
    fputs("|", stderr);
  }
#pragma omp parallel for num_threads(2)
  for (int half = 0; half < 2; half++)
    soften(2, 301, 200, a, c + half * ROOM / 2);
  SHOW(c);
  for (int i = 0; i < 301; i++)
    b[i * 301 + i] += 100;
  factorise(301, b);
  SHOW(b);
}
