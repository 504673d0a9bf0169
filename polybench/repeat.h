/* For scripts/sizes: takes a kernel's sizes from the environment, and times many calls of it. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

static int run_time_sizes[8];

__attribute__((constructor)) static void read_sizes(void) {
  char *text = getenv("SIZES");
  for (int at = 0; text && at < 8; at++)
    run_time_sizes[at] = (int)strtol(text, &text, 10);
#ifdef __SSE__
  /* Results that are fed back decay, and subnormal numbers would be all that is timed. */
  _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
}

/* Ends a batch of calls, and returns the length of the next. After 30 ms it prints the nanoseconds of one call in the
   fastest batch, and ends the program. */
__attribute__((noinline, unused)) static long next_batch(long calls) {
  static double first, last, best = 1e18;
  struct timespec clock;
  clock_gettime(CLOCK_MONOTONIC, &clock);
  double now = 1e9 * (double)clock.tv_sec + (double)clock.tv_nsec, spent = now - last;
  last = now;
  if (!calls) {
    first = now;
    return 1;
  }
  if (spent < 2e5)
    return 2 * calls;
  if (spent / (double)calls < best)
    best = spent / (double)calls;
  if (now - first < 3e7)
    return calls;
  printf("%.0f\n", best);
  exit(0);
}

#define REPEAT                                                                                                         \
  for (long batch = next_batch(0);; batch = next_batch(batch))                                                         \
    for (long call = 0; call < batch; ({ __asm__ volatile("" ::: "memory"); }), call++)
