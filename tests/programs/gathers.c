/* Loads through index arrays leave a loop with much arithmetic, but only those that it is certain to make. */
#include "../check.h"

enum { N = 300 };
static int north[N], far[N];
static float image[N * N], out[N * N];
static double chain[N], divisor[N];

static void diffuse(int rows, int columns, const int *north, const int *far, const float *image, float *restrict out) {
#pragma scop
  for (int j = 0; j < columns; j++)
    for (int i = 0; i < rows; i++) {
      float here = image[j * rows + i], step = image[j * rows + north[i]] - here;
      float flow = step * step / (here * here) / (1 + step / here * step);
      out[j * rows + i] = here > 1000 ? image[far[i]] : flow / (1 + flow * flow);
    }
#pragma endscop
}

/* Each load sees an earlier store. */
static void follow(int n) {
#pragma scop
  for (int i = 1; i < n; i++)
    chain[i] = chain[north[i]] / divisor[i] / (1 + divisor[north[i]] / 3) + 1;
#pragma endscop
}

int main(void) {
  FILL(float, image, 0.5f);
  FILL(double, chain, 1);
  FILL(double, divisor, 0.01);
  for (int i = 0; i < N; i++)
    north[i] = i ? i - 1 : 0, far[i] = 2000000000;
  static const int sizes[] = {0, 1, 127, 128, 129, N};
  for (int at = 0; at < 6; at++) {
    diffuse(sizes[at], sizes[5 - at] + 3 * (at > 0), north, north, image, out);
    SHOW(out);
    follow(sizes[at]);
    SHOW(chain);
  }
  diffuse(N, N, north, far, image, out);
  SHOW(out);
}
