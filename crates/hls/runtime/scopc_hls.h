/* Support for the designs that scopc generates. */
#pragma once

#include <math.h>
#include <stdlib.h>

#ifndef _Bool
#define _Bool bool
#endif

/* In Vitis a task is a plain call. scopc's simulator has its own, which also needs to know the numbers of the earlier
   tasks that fill a task's ping-pong buffers. */
#ifndef SCOPC_TASK
#define SCOPC_TASK(call) call
#define SCOPC_TASK_AFTER(call, ...) call
#define SCOPC_JOIN()
#endif

/* The simulator counts time with these: some cycles, an iteration of a loop on data, calls that run at once, and the end. */
#ifndef SCOPC_CYCLES
#define SCOPC_CYCLES(count)
#define SCOPC_TRIP(loop, cycles)
#define SCOPC_FORK()
#define SCOPC_BESIDE()
#define SCOPC_MEET()
#define SCOPC_DONE(top, estimate)
#endif

inline long scopc_min(long x, long y) { return x < y ? x : y; }
inline long scopc_max(long x, long y) { return x > y ? x : y; }
inline long scopc_floor(long x, long y) { return x / y - (x % y < 0); }

namespace scopc {

/* A transfer of one struct. */
template <class T> struct One {
  T value;
  T &operator[](int) { return value; }
};

/* Combines `Count` parts in pairs. */
template <int Count> struct Tree {
  template <class T> static T sum(const T *parts) {
#pragma HLS inline
    return Tree<Count / 2>::sum(parts) + Tree<Count - Count / 2>::sum(parts + Count / 2);
  }

  template <class T> static T product(const T *parts) {
#pragma HLS inline
    return Tree<Count / 2>::product(parts) * Tree<Count - Count / 2>::product(parts + Count / 2);
  }
};

template <> struct Tree<1> {
  template <class T> static T sum(const T *parts) { return parts[0]; }
  template <class T> static T product(const T *parts) { return parts[0]; }
};

/* A subscript from data. If it has left its array, the host discards the results and runs the original. */
inline long within(long at, long first, long last, int &strayed) {
#pragma HLS inline
  if (at >= first && at <= last)
    return at;
  strayed = 1;
  return first;
}

} // namespace scopc
