/* Two arrays stay on the device over 20 calls of a region. The host reads and changes one of them in between. */
#include <stdio.h>

#ifndef KEEPS
#define KEEPS 1
#endif

/* They are null in a program that scopc has not compiled. */
void scopc_keep(void *array, size_t bytes) __attribute__((weak));
void scopc_fetch(void *array) __attribute__((weak));
void scopc_changed(void *array) __attribute__((weak));
void scopc_release(void *array) __attribute__((weak));

static float x[3000], y[3000];

static void step(float factor) {
#pragma scop
  for (int i = 0; i < 3000; i++)
    y[i] = factor * y[i] + x[i];
#pragma endscop
}

int main(void) {
  const int keeps = KEEPS && scopc_keep;
  for (int i = 0; i < 3000; i++)
    x[i] = (float)(i % 17);
  if (keeps)
    scopc_keep(x, sizeof x), scopc_keep(y, sizeof y);
  for (int time = 0; time < 20; time++) {
    step(0.5f);
    if (time == 9) {
      if (keeps)
        scopc_fetch(y);
      y[5] += 1024 * y[6];
      if (keeps)
        scopc_changed(y);
    }
  }
  if (keeps)
    scopc_release(x), scopc_release(y);
  printf("%a %a\n", y[5], y[2999]);
  return 0;
}
