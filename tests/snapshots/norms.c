/* Calls of the maths library. */
#include <math.h>

void norms(float gain, float x[1000000], float y[1000000]) {
#pragma scop
  for (int i = 0; i < 1000000; i++)
    y[i] = sqrtf(x[i]) * sqrtf(gain);
#pragma endscop
}
