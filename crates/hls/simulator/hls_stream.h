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
  long written = 0, taken = 0;

protected:
  stream(const char *name, long depth) : name(name), depth(depth), slots((char *)scopc::reserve(depth * sizeof(T))) {}

public:
  stream(const stream &) = delete;

  ~stream() {
    if (written != taken)
      scopc::stop("%ld values are left over in `%s`", written - taken, name);
    munmap(slots, depth * sizeof(T));
  }

  void write(const T &value) {
    while (written - taken == depth)
      scopc::wait({name, true});
    memcpy(slots + written++ % depth * sizeof(T), &value, sizeof(T));
    scopc::region().has_moved = true;
  }

  T read() {
    T value;
    while (written == taken)
      scopc::wait({name, false});
    memcpy(&value, slots + taken++ % depth * sizeof(T), sizeof(T));
    scopc::region().has_moved = true;
    return value;
  }
};

template <class T, int Depth> struct stream : stream<T, 0> {
  explicit stream(const char *name) : stream<T, 0>(name, Depth) {}
};

} // namespace hls
