/* Harris's corner detector: gradients, their products, sums over a window, and the response. */
#include "../polybench/harness.h"

#define M PICK(20, 90, 500, 2560, 5000)
#define N PICK(30, 110, 600, 3072, 6000)
#define BOX(a, y, x)                                                                                                   \
  (a[y - 1][x - 1] + a[y - 1][x] + a[y - 1][x + 1] + a[y][x - 1] + a[y][x] + a[y][x + 1] + a[y + 1][x - 1] +           \
   a[y + 1][x] + a[y + 1][x + 1])

static float ix[M][N], iy[M][N], xx[M][N], yy[M][N], xy[M][N];

NOINLINE static void kernel(float in[M][N], float out[M][N]) {
#pragma scop
  for (int y = 1; y < M - 1; y++)
    for (int x = 1; x < N - 1; x++) {
      ix[y][x] = (in[y - 1][x + 1] - in[y - 1][x - 1] + 2 * (in[y][x + 1] - in[y][x - 1]) + in[y + 1][x + 1] -
                  in[y + 1][x - 1]) * (1.0f / 12);
      iy[y][x] = (in[y + 1][x - 1] - in[y - 1][x - 1] + 2 * (in[y + 1][x] - in[y - 1][x]) + in[y + 1][x + 1] -
                  in[y - 1][x + 1]) * (1.0f / 12);
    }
  for (int y = 1; y < M - 1; y++)
    for (int x = 1; x < N - 1; x++) {
      xx[y][x] = ix[y][x] * ix[y][x];
      yy[y][x] = iy[y][x] * iy[y][x];
      xy[y][x] = ix[y][x] * iy[y][x];
    }
  for (int y = 2; y < M - 2; y++)
    for (int x = 2; x < N - 2; x++) {
      float a = BOX(xx, y, x), b = BOX(yy, y, x), c = BOX(xy, y, x);
      out[y][x] = a * b - c * c - 0.04f * (a + b) * (a + b);
    }
#pragma endscop
}

int main(void) {
  float (*in)[N] = allocate(M * sizeof *in), (*out)[N] = allocate(M * sizeof *out);
  for (int y = 0; y < M; y++)
    for (int x = 0; x < N; x++)
      in[y][x] = (float)random_below(256) / 256;

  /* The first run also gets the memory of the stages from the system. */
  for (int frame = 0; frame < 4; frame++)
    kernel(in, out);
  REPORT(out, M);
  return 0;
}
