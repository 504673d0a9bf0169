/* Stencils whose windows and stages are loops, which are written out. */
#include "../check.h"

enum { SIDE = 260 };

static float image[SIDE][SIDE], smooth[SIDE][SIDE], weights[3][5];
static double field[SIDE][SIDE];
static unsigned char pixels[SIDE][SIDE];
static int sums[SIDE][SIDE];

static void box(int steps, int n) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 2; j < n - 2; j++) {
        float sum = 0;
        for (int u = 1; u >= -1; u--)
          for (int v = 0; v < 5; v++)
            sum = weights[u + 1][v] * image[i + u][j + v - 2] - sum * 0.3;
        smooth[i][j] = sum / 9;
      }
    for (int i = 1; i < n - 1; i++)
      for (int j = 2; j < n - 2; j++)
        image[i][j] = smooth[i][j];
  }
#pragma endscop
}

/* Each step rounds the sum to `float`. */
static void wider_terms(int n) {
#pragma scop
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      for (int u = -1; u <= 1; u++)
        for (int v = -1; v <= 1; v++)
          smooth[i][j] += field[i + u][j + v];
#pragma endscop
}

static void narrower_terms(int n) {
#pragma scop
  for (int i = 0; i < n - 2; i++)
    for (int j = 0; j < n - 2; j++) {
      int sum = i;
      for (int u = 0; u < 3; u++)
        for (int v = 0; v < 3; v++)
          sum -= pixels[i + u][j + v];
      sums[i][j] = sum;
    }
#pragma endscop
}

static void red_and_black(int steps, int n, double a[SIDE][n]) {
#pragma scop
  for (int t = 0; t < steps; t++)
    for (int colour = 1; colour >= 0; colour--)
      for (int i = 1; i < SIDE - 1; i++)
        for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2)
          a[i][j] = (0.24 + 0.01 * colour) * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
#pragma endscop
}

int main(void) {
  static const int sides[] = {SIDE, 141, 6, 2};
  FILL(float, image, 0.1);
  FILL(float, weights, 0.01);
  FILL(double, field, 0.7);
  FILL(unsigned char, pixels, 2);
  for (int at = 0; at < 4; at++) {
    box(7, sides[at]);
    wider_terms(sides[at]);
    narrower_terms(sides[at]);
    red_and_black(37, sides[at], (void *)field);
    SHOW(image), SHOW(smooth), SHOW(field), SHOW(sums);
  }
}
