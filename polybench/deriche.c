/* Deriche's recursive smoothing filter: a forward and a backward pass along
   the rows of src, then the same along the columns of the result. */
#define PREFER_FLOAT
#include "harness.h"

#define M PICK(64, 192, 720, 4096, 7680)
#define N PICK(64, 128, 480, 2160, 4320)

NOINLINE static void kernel(int m, int n, real alpha, real MAT(src, M, N),
                            real MAT(dst, M, N), real MAT(fwd, M, N), real MAT(bwd, M, N)) {
  int i, j;
  real norm, pole1, pole2, row_gain, col_gain;
  real row_f0, row_f1, row_b1, row_b2, col_f0, col_f1, col_b1, col_b2;
  real src_prev, src_next, src_next2, dst_prev, dst_next, dst_next2;
  real fwd_prev, fwd_prev2, bwd_next, bwd_next2;

#pragma scop
  norm = (REAL(1.0) - EXP(-alpha)) * (REAL(1.0) - EXP(-alpha)) /
         (REAL(1.0) + REAL(2.0) * alpha * EXP(-alpha) - EXP(REAL(2.0) * alpha));
  row_f0 = col_f0 = norm;
  row_f1 = col_f1 = norm * EXP(-alpha) * (alpha - REAL(1.0));
  row_b1 = col_b1 = norm * EXP(-alpha) * (alpha + REAL(1.0));
  row_b2 = col_b2 = -norm * EXP(REAL(-2.0) * alpha);
  pole1 = POW(REAL(2.0), -alpha);
  pole2 = -EXP(REAL(-2.0) * alpha);
  row_gain = col_gain = 1;

  for (i = 0; i < M_; i++) {
    fwd_prev = REAL(0.0);
    fwd_prev2 = REAL(0.0);
    src_prev = REAL(0.0);
    for (j = 0; j < N_; j++) {
      fwd[i][j] = row_f0 * src[i][j] + row_f1 * src_prev + pole1 * fwd_prev + pole2 * fwd_prev2;
      src_prev = src[i][j];
      fwd_prev2 = fwd_prev;
      fwd_prev = fwd[i][j];
    }
  }
  for (i = 0; i < M_; i++) {
    bwd_next = REAL(0.0);
    bwd_next2 = REAL(0.0);
    src_next = REAL(0.0);
    src_next2 = REAL(0.0);
    for (j = N_ - 1; j >= 0; j--) {
      bwd[i][j] = row_b1 * src_next + row_b2 * src_next2 + pole1 * bwd_next + pole2 * bwd_next2;
      src_next2 = src_next;
      src_next = src[i][j];
      bwd_next2 = bwd_next;
      bwd_next = bwd[i][j];
    }
  }
  for (i = 0; i < M_; i++)
    for (j = 0; j < N_; j++)
      dst[i][j] = row_gain * (fwd[i][j] + bwd[i][j]);

  for (j = 0; j < N_; j++) {
    dst_prev = REAL(0.0);
    fwd_prev = REAL(0.0);
    fwd_prev2 = REAL(0.0);
    for (i = 0; i < M_; i++) {
      fwd[i][j] = col_f0 * dst[i][j] + col_f1 * dst_prev + pole1 * fwd_prev + pole2 * fwd_prev2;
      dst_prev = dst[i][j];
      fwd_prev2 = fwd_prev;
      fwd_prev = fwd[i][j];
    }
  }
  for (j = 0; j < N_; j++) {
    dst_next = REAL(0.0);
    dst_next2 = REAL(0.0);
    bwd_next = REAL(0.0);
    bwd_next2 = REAL(0.0);
    for (i = M_ - 1; i >= 0; i--) {
      bwd[i][j] = col_b1 * dst_next + col_b2 * dst_next2 + pole1 * bwd_next + pole2 * bwd_next2;
      dst_next2 = dst_next;
      dst_next = dst[i][j];
      bwd_next2 = bwd_next;
      bwd_next = bwd[i][j];
    }
  }
  for (i = 0; i < M_; i++)
    for (j = 0; j < N_; j++)
      dst[i][j] = col_gain * (fwd[i][j] + bwd[i][j]);
#pragma endscop
}

int main(void) {
  real (*src)[N] = randoms(M * N);
  real (*dst)[N] = randoms(M * N);
  real (*fwd)[N] = randoms(M * N);
  real (*bwd)[N] = randoms(M * N);

  kernel(M, N, REAL(0.25), src, dst, fwd, bwd);
  REPORT(dst, M);
  REPORT(fwd, M);
  REPORT(bwd, M);
  return 0;
}
