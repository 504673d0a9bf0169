/* Counts the cycles of a design on its real data. Each pipeline takes the depth and the interval that the model gives it.
   The count adds what the model only expects: the iterations of every loop, and the stalls at full and empty FIFOs. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define SCOPC_CYCLES(count) (scopc::counts().clock->now += (count))
#define SCOPC_TRIP(loop, cycles) scopc::count_trip(loop, cycles)
#define SCOPC_FORK() scopc::counts().clock->fork()
#define SCOPC_BESIDE() scopc::counts().clock->beside()
#define SCOPC_MEET() scopc::counts().clock->meet()
#define SCOPC_DONE(top, estimate) scopc::report_counts(top, estimate)

namespace scopc {

enum { MOST_DATA_LOOPS = 1024, DEEPEST_FORK = 2 };

/* The time of one task. */
struct Clock {
  long now, stalled;
  /* For the calls that run at once: when they started, and when the last so far has ended. */
  long starts[DEEPEST_FORK], ends[DEEPEST_FORK];
  int depth;

  void wait_until(long time) {
    if (time > now)
      stalled += time - now, now = time;
  }

  void fork() { starts[depth] = ends[depth] = now, depth++; }

  void beside() {
    ends[depth - 1] = now > ends[depth - 1] ? now : ends[depth - 1];
    now = starts[depth - 1];
  }

  void meet() { beside(), now = ends[--depth]; }
};

struct Counts {
  Clock top, *clock;
  long trips[MOST_DATA_LOOPS], in_data_loops;
};

inline Counts &counts() {
  static thread_local Counts own;
  if (!own.clock)
    own.clock = &own.top;
  return own;
}

inline void count_trip(int loop, long cycles) {
  Counts &all = counts();
  all.trips[loop % MOST_DATA_LOOPS]++;
  all.in_data_loops += cycles;
  all.clock->now += cycles;
}

/* Prints the counts of one call if SCOPC_COUNT is set. */
inline void report_counts(const char *top, long estimate) {
  Counts &all = counts();
  if (getenv("SCOPC_COUNT")) {
    fprintf(stderr, "%s took %ld cycles, and the estimate is %ld; its tasks stalled for %ld in all", top, all.top.now,
            estimate + all.in_data_loops, all.top.stalled);
    for (int loop = 0; loop < MOST_DATA_LOOPS; loop++)
      if (all.trips[loop])
        fprintf(stderr, "; T%d = %ld", loop, all.trips[loop]);
    fputc('\n', stderr);
  }
  all = Counts();
}

} // namespace scopc
