/* Harris's corner detector: gradients, their products, sums over a window, and the response. */
#include "../polybench/harness.h"

#define M PICK(20, 90, 500, 2560, 5000)
#define N PICK(30, 110, 600, 3072, 6000)
#define BOX(a, y, x)                                                                                                   \
  (a[y - 1][x - 1] + a[y - 1][x] + a[y - 1][x + 1] + a[y][x - 1] + a[y][x] + a[y][x + 1] + a[y + 1][x - 1] +           \
   a[y + 1][x] + a[y + 1][x + 1])

NOINLINE static void kernel(int m, int n, float in[m][n], float out[m][n]) {
  float (*ix)[n] = malloc(m * sizeof *ix), (*iy)[n] = malloc(m * sizeof *iy);
  float (*xx)[n] = malloc(m * sizeof *xx), (*yy)[n] = malloc(m * sizeof *yy), (*xy)[n] = malloc(m * sizeof *xy);
  if (!ix || !iy || !xx || !yy || !xy)
    abort();
#pragma scop
  for (int y = 1; y < m - 1; y++)
    for (int x = 1; x < n - 1; x++) {
      ix[y][x] = (in[y - 1][x + 1] - in[y - 1][x - 1] + 2 * (in[y][x + 1] - in[y][x - 1]) + in[y + 1][x + 1] -
                  in[y + 1][x - 1]) * (1.0f / 12);
      iy[y][x] = (in[y + 1][x - 1] - in[y - 1][x - 1] + 2 * (in[y + 1][x] - in[y - 1][x]) + in[y + 1][x + 1] -
                  in[y - 1][x + 1]) * (1.0f / 12);
    }
  for (int y = 1; y < m - 1; y++)
    for (int x = 1; x < n - 1; x++) {
      xx[y][x] = ix[y][x] * ix[y][x];
      yy[y][x] = iy[y][x] * iy[y][x];
      xy[y][x] = ix[y][x] * iy[y][x];
    }
  for (int y = 2; y < m - 2; y++)
    for (int x = 2; x < n - 2; x++) {
      float a = BOX(xx, y, x), b = BOX(yy, y, x), c = BOX(xy, y, x);
      out[y][x] = a * b - c * c - 0.04f * (a + b) * (a + b);
    }
#pragma endscop
  free(ix), free(iy), free(xx), free(yy), free(xy);
}

int main(void) {
  float (*in)[N] = allocate(M * sizeof *in), (*out)[N] = allocate(M * sizeof *out);
  for (int y = 0; y < M; y++)
    for (int x = 0; x < N; x++)
      in[y][x] = (float)random_below(256) / 256;

  for (int frame = 0; frame < 4; frame++)
    kernel(M, N, in, out);
  REPORT(out, M);
  return 0;
}
