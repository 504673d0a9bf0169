/* `switch` in regions and in helpers. */
#include <math.h>

#include "../check.h"

#define N 37
enum mode { PLAIN, CLIP, SQUASH, SHIFT = 7, OTHER };
static float x[N][N], y[N][N];
static int code[N], count[N], tally[N];

static inline float clip(float v) {
  if (v < 2)
    return 2;
  return v > 9 ? 9 : v;
}

static float shape(float v, enum mode mode) {
  switch (mode) {
  case PLAIN:
    return v;
  default:
    v += 1;
    __attribute__((fallthrough));
  case SHIFT:
    v *= 3;
    break;
  case CLIP:
    return clip(v);
  case SQUASH: {
    float t = sqrtf(v);
    if (t > 2)
      break;
    return t;
  }
  }
  return v - 0.5f;
}

static void apply(int n, enum mode mode) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      y[j][i] += shape(x[j][i], mode);
#pragma endscop
}

static void classify(int n, char kind) {
#pragma scop
  for (int i = 0; i < n; i++) {
    switch (code[i]++ % 9) {
      int shared;
    case 0:
    case 1:
      shared = 3;
      count[i] += shared;
    case 2:
      if (i % 2)
        break;
      shared = 5;
      count[i] *= shared;
    default:
      switch (kind) {
      case 'a':
        continue;
      case 'b' ... 'e':
        count[i] -= 2;
      }
    case 5:
      for (int j = 0; j < n; j++)
        if (x[i][j] > 11)
          break;
        else
          count[i]++;
      break;
    case 7:
      continue;
    }
    tally[i] += count[i];
  }
#pragma endscop
}

int main(void) {
  FILL(float, x, 0.125f);
  FILL(int, code, 1);
  enum mode modes[] = {PLAIN, CLIP, SQUASH, SHIFT, OTHER};
  for (int at = 0; at < 5; at++) {
    apply(N - at, modes[at]);
    classify(N, "abezc"[at]);
    SHOW(y), SHOW(code), SHOW(count), SHOW(tally);
  }
}
