/* Support for the kernels that scopc generates. */
#pragma once

#include <cuda_runtime.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef _Bool
#define _Bool bool
#endif

#define SCOPC_CHECK(call) scopc::check(call, #call)

/* scopc's emulator has its own. */
#ifndef SCOPC_ENQUEUE
#define SCOPC_ENQUEUE(kernel, grid, block, ...) kernel<<<grid, block>>>(__VA_ARGS__)
#endif

#define SCOPC_LAUNCH(kernel, grid, block, ...)       \
  do {                                               \
    SCOPC_ENQUEUE(kernel, grid, block, __VA_ARGS__); \
    scopc::check(cudaGetLastError(), #kernel);       \
    SCOPC_EVENT("launch");                           \
  } while (0)

/* `scopc verify` counts events. */
#ifdef SCOPC_PROBED
extern "C" void scopc_probe_event(const char *);
#define SCOPC_EVENT(name) scopc_probe_event(name)
#else
#define SCOPC_EVENT(name) ((void)0)
#endif

/* `scopc bench` times the kernels without the transfers, and a library on matrix products of the same sizes. */
#ifdef SCOPC_TIMED
extern "C" void scopc_probe_start(void);
extern "C" void scopc_probe_stop(void);
extern "C" void scopc_probe_product(long, long, long, long);
#define SCOPC_START() (SCOPC_CHECK(cudaDeviceSynchronize()), scopc_probe_start())
#define SCOPC_STOP() (SCOPC_CHECK(cudaDeviceSynchronize()), scopc_probe_stop())
#define SCOPC_PRODUCT(rows, columns, terms, size) scopc_probe_product(rows, columns, terms, size)
#else
#define SCOPC_START() ((void)0)
#define SCOPC_STOP() SCOPC_CHECK(cudaDeviceSynchronize())
#define SCOPC_PRODUCT(rows, columns, terms, size) ((void)0)
#endif

__host__ __device__ inline long scopc_min(long x, long y) { return x < y ? x : y; }
__host__ __device__ inline long scopc_max(long x, long y) { return x > y ? x : y; }
__host__ __device__ inline long scopc_floor(long x, long y) { return x / y - (x % y < 0); }

namespace scopc {

[[noreturn]] inline void fail(const char *what, const char *why) {
  fprintf(stderr, "scopc: %s failed: %s\n", what, why);
  SCOPC_EVENT("failed");
  exit(EXIT_FAILURE);
}

inline void check(cudaError_t status, const char *call) {
  if (status != cudaSuccess)
    fail(call, cudaGetErrorString(status));
}

/* The blocks along one dimension of a grid. If there are more tiles than `most`, each block takes several. */
inline unsigned blocks(long first, long last, long tile, long most) {
  const long tiles = last < first ? 1 : (last - first) / tile + 1;
  return (unsigned)(tiles < most ? tiles : most);
}

/* Memory on the device, up to the end of a scope. */
template <class T> struct Buffer {
  T *data = nullptr;
  explicit Buffer(long count) { SCOPC_CHECK(cudaMalloc((void **)&data, (size_t)count * sizeof(T))); }
  Buffer(const Buffer &) = delete;
  Buffer &operator=(const Buffer &) = delete;
  ~Buffer() { SCOPC_CHECK(cudaFree(data)); }
};

/* Says that a subscript from data has left its array. The region's original code then runs instead. */
struct Flag : Buffer<int> {
  Flag() : Buffer<int>(1) { SCOPC_CHECK(cudaMemset(data, 0, sizeof(int))); }
  bool is_set() const {
    int value = 0;
    SCOPC_CHECK(cudaMemcpy(&value, data, sizeof value, cudaMemcpyDeviceToHost));
    return value != 0;
  }
};

__device__ inline bool is_set(const int *flag) { return __ldcv(flag) != 0; }

__device__ inline long within(long at, long length, int *flag) {
  if (at >= 0 && at < length)
    return at;
  atomicOr(flag, 1);
  return 0;
}

} // namespace scopc

#ifdef SCOPC_TIMED
/* The first call starts the driver, which no region's time includes. */
extern "C" void scopc_wait(void) { SCOPC_CHECK(cudaDeviceSynchronize()); }
#endif
