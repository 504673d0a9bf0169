
/* The calls of CUDA. */
#include <cuda_runtime.h>
#include <math.h>

#ifndef _Bool
#define _Bool bool
#endif

#define SCOPC_INLINE __host__ __device__ inline

#define SCOPC_CHECK(call) scopc_check(call, #call)

static inline void scopc_check(cudaError_t status, const char *call) {
  if (status != cudaSuccess)
    scopc_fail(call, cudaGetErrorString(status));
}

SCOPC_ONE __thread cudaStream_t scopc_stream;

/* The regions of this thread use the stream from now on. */
SCOPC_EXPORT SCOPC_ONE void scopc_use_stream(void *stream) { scopc_stream = (cudaStream_t)stream; }

static inline int scopc_has_stream(void) { return scopc_stream != nullptr; }

static inline void scopc_finish(void) { SCOPC_CHECK(cudaStreamSynchronize(scopc_stream)); }

#ifdef SCOPC_TIMED
/* The first call starts the driver, which no region's time includes. */
SCOPC_EXPORT void scopc_wait(void) { scopc_finish(); }
#endif

static __global__ void scopc_nothing() {}

SCOPC_ONE int scopc_has_said;

/* Whether the device can run the kernels of this file. If it cannot, the program says so once. */
static inline int scopc_is_ready(void) {
  static int has_tried, is_ready;
  pthread_mutex_lock(&scopc_lock);
  if (!has_tried) {
    cudaFuncAttributes attributes;
    const cudaError_t status = cudaFuncGetAttributes(&attributes, (const void *)scopc_nothing);
    if (!(is_ready = status == cudaSuccess) && !scopc_has_said++)
      fprintf(stderr, "scopc: no usable CUDA device (%s), so the original loops run\n", cudaGetErrorString(status));
    (void)cudaGetLastError();
  }
  has_tried = 1;
  pthread_mutex_unlock(&scopc_lock);
  return is_ready;
}

static inline int scopc_has_device(void) { return scopc_is_ready(); }

static inline void *scopc_allocate(size_t bytes) {
  void *memory = nullptr;
  return cudaMalloc(&memory, bytes) == cudaSuccess ? memory : ((void)cudaGetLastError(), nullptr);
}

#define SCOPC_FREES_AT_EXIT 1

/* The driver may be gone by then. */
static inline void scopc_free(void *memory) { (void)cudaFree(memory); }

static inline int scopc_is_on_device(const void *address) {
  cudaPointerAttributes attributes;
  if (cudaPointerGetAttributes(&attributes, address) != cudaSuccess)
    return (void)cudaGetLastError(), 0;
  return attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
}

static inline void scopc_copy(scopc_spot to, size_t to_pitch, scopc_spot from, size_t from_pitch, size_t bytes, size_t rows) {
  void *const target = (void *)((size_t)to.buffer + to.at), *const source = (void *)((size_t)from.buffer + from.at);
  if (rows == 1)
    SCOPC_CHECK(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, scopc_stream));
  else
    SCOPC_CHECK(cudaMemcpy2DAsync(target, to_pitch, source, from_pitch, bytes, rows, cudaMemcpyDefault, scopc_stream));
}

/* scopc's emulator has its own. */
#ifndef SCOPC_ENQUEUE
#define SCOPC_ENQUEUE(kernel, grid, block, ...) kernel<<<grid, block, 0, scopc_stream>>>(__VA_ARGS__)
#endif

static inline dim3 scopc_sides(const long *sides) { return dim3((unsigned)sides[0], (unsigned)sides[1], (unsigned)sides[2]); }

#define SCOPC_LAUNCH(kernel, grid, block, ...)                                 \
  do {                                                                         \
    SCOPC_ENQUEUE(kernel, scopc_sides(grid), scopc_sides(block), __VA_ARGS__); \
    scopc_check(cudaGetLastError(), #kernel);                                  \
    SCOPC_EVENT("launch");                                                     \
  } while (0)

/* The arguments of a launch. */
#define SCOPC_VALUE(T, value) (T)(value)
#define SCOPC_READ(T, array) (const T *)*scopc_linear(array, 0) + array->start
#define SCOPC_WRITE(T, array) (T *)*scopc_linear(array, 1) + array->start
#define SCOPC_TEXTURE(T, rank, array) (scopc::Texture<T, rank>{scopc_as_image(array, 0)->texture})
#define SCOPC_SURFACE(T, rank, array) (scopc::Surface<T, rank>{scopc_as_image(array, 1)->surface})
