/* Stands in for the part of Vitis's header that scopc's designs use. */
#pragma once

#include <stddef.h>

namespace hls {

template <class T, size_t Count> struct alignas(sizeof(T) * Count) vector {
  T elements[Count];

  T &operator[](size_t at) { return elements[at]; }
  const T &operator[](size_t at) const { return elements[at]; }
};

} // namespace hls
