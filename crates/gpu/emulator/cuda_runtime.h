/* Stands in for the part of CUDA that scopc's output uses, with the same names and meanings. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { cudaSuccess, cudaErrorMemoryAllocation = 2, cudaErrorNoDevice = 100 } cudaError_t;
typedef enum { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault } cudaMemcpyKind;
typedef enum { cudaMemoryTypeUnregistered, cudaMemoryTypeDevice = 2, cudaMemoryTypeManaged } cudaMemoryType;
typedef enum { cudaResourceTypeArray, cudaResourceTypeLinear = 2 } cudaResourceType;
typedef enum { cudaAddressModeWrap, cudaAddressModeClamp } cudaTextureAddressMode;
enum { cudaArraySurfaceLoadStore = 2 };

typedef enum {
  cudaDevAttrTextureAlignment,
  cudaDevAttrMaxTexture2DWidth,
  cudaDevAttrMaxSurface2DWidth,
  cudaDevAttrMaxTexture2DHeight,
  cudaDevAttrMaxSurface2DHeight,
  cudaDevAttrMaxTexture3DWidth,
  cudaDevAttrMaxSurface3DWidth,
  cudaDevAttrMaxTexture3DHeight,
  cudaDevAttrMaxSurface3DHeight,
  cudaDevAttrMaxTexture3DDepth,
  cudaDevAttrMaxSurface3DDepth,
} cudaDeviceAttr;

typedef struct { int x, y; } int2;
typedef struct { unsigned x, y, z; } uint3;
typedef struct { size_t width, height, depth; } cudaExtent;
typedef struct { void *ptr; size_t pitch, xsize, ysize; } cudaPitchedPtr;
typedef struct { size_t size; } cudaChannelFormatDesc;
typedef struct { cudaTextureAddressMode addressMode[3]; } cudaTextureDesc;
typedef struct { cudaMemoryType type; } cudaPointerAttributes;
typedef struct { int numRegs; } cudaFuncAttributes;
typedef struct scopc_any_stream *cudaStream_t;
typedef struct scopc_allocation *cudaArray_t;
typedef struct scopc_object *cudaTextureObject_t, *cudaSurfaceObject_t;

typedef struct {
  cudaResourceType resType;
  struct {
    struct { cudaArray_t array; } array;
    struct { void *devPtr; cudaChannelFormatDesc desc; size_t sizeInBytes; } linear;
  } res;
} cudaResourceDesc;

typedef struct {
  cudaArray_t srcArray, dstArray;
  cudaPitchedPtr srcPtr, dstPtr;
  cudaExtent extent;
  cudaMemcpyKind kind;
} cudaMemcpy3DParms;

/* Misuse ends the program with a message, so every call that returns has succeeded. */
cudaError_t cudaMalloc(void **pointer, size_t bytes);
cudaError_t cudaFree(void *pointer);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer);
cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t bytes, size_t rows,
                              cudaMemcpyKind kind, cudaStream_t stream);
cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *copy, cudaStream_t stream);
/* It fails if SCOPC_EMULATOR_ABSENT is set. */
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *kernel);
cudaError_t cudaMalloc3DArray(cudaArray_t *array, const cudaChannelFormatDesc *format, cudaExtent extent,
                              unsigned flags);
cudaError_t cudaFreeArray(cudaArray_t array);
cudaError_t cudaCreateTextureObject(cudaTextureObject_t *object, const cudaResourceDesc *resource,
                                    const cudaTextureDesc *sampling, const void *view);
cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *object, const cudaResourceDesc *resource);
cudaError_t cudaDestroyTextureObject(cudaTextureObject_t object);
cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t object);
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device);
cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t *most, const cudaChannelFormatDesc *format, int device);

static inline cudaError_t cudaGetDevice(int *device) { return *device = 0, cudaSuccess; }
static inline cudaError_t cudaGetLastError(void) { return cudaSuccess; }
static inline cudaError_t cudaDeviceSynchronize(void) { return cudaSuccess; }
static inline cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return (void)stream, cudaSuccess; }
static inline const char *cudaGetErrorString(cudaError_t status) { return status ? "no device" : "no error"; }

int atomicOr(int *to, int bits);
int __ldcv(const int *from);

/* The thread that is running. */
extern struct scopc_running { uint3 thread, block, block_size, grid_size; } scopc_running;

/* Runs `call` on `arguments`, which take `bytes`, for each thread of each block. */
void scopc_launch(const char *name, uint3 grid, uint3 block, void (*call)(void *), void *arguments, size_t bytes);
void scopc_barrier(int line);
/* Replaces `value` by that of the thread `step` lanes up. All threads of the block have to call it. */
void scopc_shuffle(unsigned mask, void *value, size_t size, unsigned step);

enum scopc_access { SCOPC_TEXTURE_READ, SCOPC_SURFACE_READ, SCOPC_SURFACE_WRITE };
void scopc_reach(enum scopc_access how, struct scopc_object *object, int rank, long x, long y, long z, void *value,
                 size_t size);

#ifdef __cplusplus
}

#define __global__
#define __host__
#define __device__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static __attribute__((section("scopc_shared")))
#define __syncthreads() scopc_barrier(__LINE__)
#define __builtin_assume(fact) ((fact) ? (void)0 : __builtin_trap())
#define threadIdx (scopc_running.thread)
#define blockIdx (scopc_running.block)
#define blockDim (scopc_running.block_size)
#define gridDim (scopc_running.grid_size)

struct dim3 : uint3 {
  dim3(unsigned x, unsigned y = 1, unsigned z = 1) : uint3{x, y, z} {}
};

template <class... Parameters> auto scopc_launcher(const char *name, void (*kernel)(Parameters...), dim3 grid, dim3 block) {
  return [=](Parameters... arguments) {
    auto thread = [kernel = kernel, arguments...] { kernel(arguments...); };
    scopc_launch(name, grid, block, [](void *it) { (*(decltype(thread) *)it)(); }, &thread, sizeof thread);
  };
}

#define SCOPC_ENQUEUE(kernel, grid, block, ...) scopc_launcher(#kernel, kernel, grid, block)(__VA_ARGS__)

template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned step) {
  return scopc_shuffle(mask, &value, sizeof value, step), value;
}

template <class T> cudaChannelFormatDesc cudaCreateChannelDesc() { return {sizeof(T)}; }

template <class T> T scopc_read(enum scopc_access how, scopc_object *object, int rank, long x, long y, long z) {
  T value;
  scopc_reach(how, object, rank, x, y, z, &value, sizeof value);
  return value;
}

/* Point sampling takes the element that a coordinate lies in. */
static inline long scopc_sampled(float at) { return at < 0 ? -1 : (long)at; }

template <class T> T tex1Dfetch(cudaTextureObject_t from, int x) {
  return scopc_read<T>(SCOPC_TEXTURE_READ, from, 1, x, 0, 0);
}

template <class T> T tex2D(cudaTextureObject_t from, float x, float y) {
  return scopc_read<T>(SCOPC_TEXTURE_READ, from, 2, scopc_sampled(x), scopc_sampled(y), 0);
}

template <class T> T tex3D(cudaTextureObject_t from, float x, float y, float z) {
  return scopc_read<T>(SCOPC_TEXTURE_READ, from, 3, scopc_sampled(x), scopc_sampled(y), scopc_sampled(z));
}

template <class T> T surf2Dread(cudaSurfaceObject_t from, int x, int y) {
  return scopc_read<T>(SCOPC_SURFACE_READ, from, 2, x, y, 0);
}

template <class T> T surf3Dread(cudaSurfaceObject_t from, int x, int y, int z) {
  return scopc_read<T>(SCOPC_SURFACE_READ, from, 3, x, y, z);
}

template <class T> void surf2Dwrite(T value, cudaSurfaceObject_t to, int x, int y) {
  scopc_reach(SCOPC_SURFACE_WRITE, to, 2, x, y, 0, &value, sizeof value);
}

template <class T> void surf3Dwrite(T value, cudaSurfaceObject_t to, int x, int y, int z) {
  scopc_reach(SCOPC_SURFACE_WRITE, to, 3, x, y, z, &value, sizeof value);
}
#endif
