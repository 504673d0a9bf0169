/* Windows whose size, step and padding are known only at run time. The arrays have no room to spare. */
#include <stdlib.h>

#include "../check.h"

static float weights[3 * 25];

static void largest(int channels, int h, int w, int size, int step, int pad, int rows, int columns,
                    const float *in, float *out, int *where) {
#pragma scop
  for (int c = 0; c < channels; c++)
    for (int y = 0; y < rows; y++)
      for (int x = 0; x < columns; x++) {
        float best = -1;
        int best_at = -1;
        for (int v = 0; v < size; v++)
          for (int u = 0; u < size; u++) {
            int row = y * step + v - pad, column = x * step + u - pad;
            int at = (c * h + row) * w + column;
            float value = (row >= 0 && row < h && !(column < 0 || column > w - 1)) != 0 ? in[at] : -1;
            best_at = value > best ? at : best_at;
            best = value > best ? value : best;
          }
        out[(c * rows + y) * columns + x] = best;
        where[(c * rows + y) * columns + x] = best_at;
      }
#pragma endscop
}

static void weighted(int channels, int h, int w, int size, int step, int pad, int rows, int columns,
                     const float *in, float *out) {
#pragma scop
  for (int c = 0; c < channels; c++)
    for (int y = 0; y < rows; y++)
      for (int x = 0; x < columns; x++) {
        float sum = 0;
        for (int v = 0; v < size; v++) {
          if (y * step + v < pad || y * step + v - pad >= h)
            continue;
          for (int u = 0; u < size; u++)
            if (pad <= x * step + u && w > x * step + u - pad)
              sum += weights[(c * size + v) * size + u] * in[(c * h + y * step + v - pad) * w + x * step + u - pad];
        }
        out[(c * rows + y) * columns + x] = sum;
      }
#pragma endscop
}

/* The window is mirrored, and a test on the data stands beside those on its place. */
static void mirrored(int h, int w, int size, int pad, const float *in, float *out) {
#pragma scop
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      for (int v = 0; v < size; v++)
        for (int u = 0; u < size; u++)
          out[y * w + x] += y + v - pad >= 0 && y + v - pad < h && pad - u + x >= 0 && w - x > pad - u &&
                                    weights[v * size + u] > 2
                                ? in[(y + v - pad) * w + x + pad - u]
                                : 0.5f;
#pragma endscop
}

int main(void) {
  /* The height, the width, the size, the step and the padding. */
  static const int shapes[][5] = {{9, 53, 3, 1, 1},  {9, 53, 3, 2, 1}, {8, 64, 2, 2, 0}, {9, 70, 5, 3, 2},
                                  {5, 41, 1, 2, 0},  {4, 3, 5, 1, 4},  {2, 1, 3, 2, 9},  {9, 47, 2, 1, -2}};
  FILL(float, weights, 0.1);
  for (size_t shape = 0; shape < sizeof shapes / sizeof shapes[0]; shape++) {
    int h = shapes[shape][0], w = shapes[shape][1], size = shapes[shape][2], step = shapes[shape][3];
    int pad = shapes[shape][4], rows = (h + 2 * pad - size) / step + 1, columns = (w + 2 * pad - size) / step + 1;
    size_t outputs = (size_t)(3 * rows * columns), inputs = (size_t)(3 * h * w);
    float *in = malloc(inputs * sizeof *in), *out = malloc(outputs * sizeof *out);
    float *same = calloc((size_t)(h * w), sizeof *same);
    int *where = malloc(outputs * sizeof *where);
    for (size_t at = 0; at < inputs; at++)
      in[at] = (float)(at * 37 % 97) * 0.3f;
    largest(3, h, w, size, step, pad, rows, columns, in, out, where);
    show("largest", out, outputs * sizeof *out);
    show("where", where, outputs * sizeof *where);
    weighted(3, h, w, size, step, pad, rows, columns, in, out);
    show("weighted", out, outputs * sizeof *out);
    mirrored(h, w, size, pad, in, same);
    show("mirrored", same, (size_t)(h * w) * sizeof *same);
    free(in);
    free(out);
    free(same);
    free(where);
  }
}
