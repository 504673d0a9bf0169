/* Durbin's recursion for the Yule-Walker equations, where acf[k] is the
   autocorrelation at lag k + 1. */
#include "harness.h"

#define N PICK(40, 120, 400, 2000, 4000)

NOINLINE static void kernel(int n, real VEC(acf, N), real VEC(coef, N)) {
  int i, k;
  real next[N];
  real reflect, error, dot;

#pragma scop
  coef[0] = -acf[0];
  error = REAL(1.0);
  reflect = -acf[0];
  for (k = 1; k < N_; k++) {
    error = (1 - reflect * reflect) * error;
    dot = REAL(0.0);
    for (i = 0; i < k; i++)
      dot += acf[k - i - 1] * coef[i];
    reflect = -(acf[k] + dot) / error;
    for (i = 0; i < k; i++)
      next[i] = coef[i] + reflect * coef[k - i - 1];
    for (i = 0; i < k; i++)
      coef[i] = next[i];
    coef[k] = reflect;
  }
#pragma endscop
}

int main(void) {
  real *acf = zeros(N);
  real *coef = randoms(N);

  /* The autocorrelation of any finite signal is positive definite. */
  int *noise = allocate(sizeof(int[4 * N]));
  int64_t energy = 0;
  for (int i = 0; i < 4 * N; i++) {
    noise[i] = random_below(2001) - 1000;
    energy += noise[i] * noise[i];
  }
  for (int lag = 1; lag <= N; lag++) {
    int64_t total = 0;
    for (int i = lag; i < 4 * N; i++)
      total += noise[i] * noise[i - lag];
    acf[lag - 1] = REAL(total) / REAL(energy);
  }

  kernel(N, acf, coef);
  REPORT(coef, N);
  return 0;
}
