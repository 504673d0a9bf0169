/* Stands in for the part of Vitis's header that scopc's designs use. These FIFOs have the depth of the hardware's. */
#pragma once

#include <string.h>

#include "scopc_tasks.h"

namespace hls {

template <class T, int Depth = 0> class stream;

template <class T> class stream<T, 0> {
  const char *const name;
  const long depth;
  char *const slots;
  /* For each slot, the cycle from which its value can be read, or from which it is free. */
  long *const times;
  long written = 0, taken = 0;

protected:
  stream(const char *name, long depth)
      : name(name), depth(depth), slots((char *)scopc::reserve(depth * sizeof(T))),
        times((long *)scopc::reserve(depth * sizeof(long))) {}

  void take_slot(long number) {
    scopc::Clock &clock = *scopc::counts().clock;
    clock.wait_until(times[number % depth]);
    times[number % depth] = clock.now + 1;
  }

public:
  stream(const stream &) = delete;

  ~stream() {
    if (written != taken)
      scopc::stop("%ld values are left over in `%s`", written - taken, name);
    munmap(slots, depth * sizeof(T));
    munmap(times, depth * sizeof(long));
  }

  void write(const T &value) {
    while (written - taken == depth)
      scopc::wait({name, true});
    take_slot(written);
    memcpy(slots + written++ % depth * sizeof(T), &value, sizeof(T));
    scopc::region().has_moved = true;
  }

  T read() {
    T value;
    while (written == taken)
      scopc::wait({name, false});
    take_slot(taken);
    memcpy(&value, slots + taken++ % depth * sizeof(T), sizeof(T));
    scopc::region().has_moved = true;
    return value;
  }
};

template <class T, int Depth> struct stream : stream<T, 0> {
  explicit stream(const char *name) : stream<T, 0>(name, Depth) {}
};

} // namespace hls
