/* Square roots run in vectors, and calls that do not change leave the innermost loop. */
#include <errno.h>
#include <math.h>

#include "../check.h"

enum { N = 70 };
static float w[N * N], m[N * N], v[N * N];
static double x[N * N], spread[N];

static void update(int n, float rate, int t, float *w, float *m, const float *v) {
#pragma scop
  for (int i = 0; i < n; i++) {
    m[i] = rate * m[i] + v[i];
    w[i] -= m[i] / (1 - powf(rate, t)) / (sqrtf(v[i]) + 1e-3f);
  }
#pragma endscop
}

static void normalise(int rows, int columns, double *x, const double *spread) {
#pragma scop
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++)
      x[i * columns + j] /= sqrt(spread[i]) + sqrt(j);
#pragma endscop
}

/* None of these calls may leave its loop. */
static void stay(int n, int parts, double *x, const double *rare) {
  double last = 1;
#pragma scop
  for (int i = 1; i < n; i++) {
    x[i] += sin(last) + cos(x[0]);
    last = x[0] = x[i] / 4;
    if (x[i] > 1e30)
      x[i] = exp(n / parts) + log(rare[0]);
  }
#pragma endscop
}

int main(void) {
  for (int i = 0; i < N * N; i++)
    w[i] = m[i] = v[i] = x[i] = spread[i % N] = 1 + i % 13;
  v[5] = -0.0f;
  static const int sizes[] = {0, 1, 9, N};
  for (int at = 0; at < 4; at++) {
    update(sizes[at] * N, 0.9f, at + 1, w, m, v);
    normalise(sizes[at], sizes[3 - at], x, spread);
    stay(sizes[at], 0, x, 0);
  }
  for (int i = 0; i < N * N; i += 37)
    printf("%a %a %a\n", w[i], m[i], x[i]);
  /* The rest of the file keeps `errno`. */
  volatile float negative = -1, root;
  errno = 0;
  root = sqrt(negative);
  printf("%d %d\n", errno == EDOM, root != root);
}
