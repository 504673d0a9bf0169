/* Choices in loops that get vectors. The side that is not taken must leave no trace. */
#include <math.h>

#include "../check.h"

enum kind { LEAKY, SMOOTH, BENT, NONE };

static float x[1003], y[1003];
static double z[1003], table[4];
static int at[1003];

static float activation(float value, enum kind kind) {
  switch (kind) {
  case LEAKY:
    return value > 0 ? value : .1 * value;
  case SMOOTH:
    return tanhf(value);
  case BENT:
    if (value < -4)
      return .01f * (value + 4);
    if (value > 4)
      return .01f * (value - 4) + 1;
    return .125f * value + .5f;
  default:
    return value;
  }
}

static void activate(int n, enum kind kind) {
#pragma scop
  for (int i = 0; i < n; i++)
    y[i] = activation(x[i], kind);
#pragma endscop
}

static void limit(int n, double scale) {
#pragma scop
  for (int i = 0; i < n; i++)
    if (x[i] != 0 && z[i] > -3)
      z[i] = scale / x[i];
    else
      z[i] = -z[i] * 0;
#pragma endscop
}

/* These sides cannot be computed in vain: one would read outside its array, and one would overflow. */
static void unsafe(int n) {
#pragma scop
  for (int i = 0; i < n; i++) {
    z[i] += at[i] < 4 ? table[at[i]] * 2 : 0;
    y[i] = at[i] < 4 ? at[i] * 500000000 * y[i] : y[i];
  }
#pragma endscop
}

int main(void) {
  for (int i = 0; i < 1003; i++) {
    x[i] = (float)(i * 37 % 97 - 48) / 8;
    z[i] = i % 13 - 6;
    at[i] = i % 7 * (i % 5);
  }
  x[5] = -0.0f, x[6] = INFINITY, x[7] = -INFINITY, x[8] = 1e-42f;
  FILL(double, table, 0.5);
  for (enum kind kind = LEAKY; kind <= NONE; kind++) {
    activate(1003, kind);
    SHOW(y);
  }
  limit(1003, 3);
  SHOW(z);
  unsafe(1003);
  SHOW(y);
  SHOW(z);
}
