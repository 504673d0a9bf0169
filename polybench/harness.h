/* Sizes, element type, seeded inputs and output hashes for the kernels. */
#ifndef HARNESS_H
#define HARNESS_H

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#if defined(MINI_DATASET)
#define PICK(mini, small, medium, large, extralarge) mini
#elif defined(SMALL_DATASET)
#define PICK(mini, small, medium, large, extralarge) small
#elif defined(MEDIUM_DATASET)
#define PICK(mini, small, medium, large, extralarge) medium
#elif defined(EXTRALARGE_DATASET)
#define PICK(mini, small, medium, large, extralarge) extralarge
#else
#define PICK(mini, small, medium, large, extralarge) large
#endif

#if defined(DATA_TYPE_IS_FLOAT) || (defined(PREFER_FLOAT) && !defined(DATA_TYPE_IS_DOUBLE))
typedef float real;
#define SQRT sqrtf
#define EXP expf
#define POW powf
#else
typedef double real;
#define SQRT sqrt
#define EXP exp
#define POW pow
#endif

/* Keeps a constant from widening a float computation. */
#define REAL(x) ((real)(x))

/* Every size has three spellings: the constant N, the kernel parameter n, and
   the loop bound N_, which stands for one of the two. */
#ifdef POLYBENCH_USE_SCALAR_LB
#define BOUND(constant, parameter) constant
#pragma GCC diagnostic ignored "-Wunused-parameter"
#else
#define BOUND(constant, parameter) parameter
#endif
#define M_ BOUND(M, m)
#define N_ BOUND(N, n)
#define P_ BOUND(P, p)
#define Q_ BOUND(Q, q)
#define R_ BOUND(R, r)
#define STEPS_ BOUND(STEPS, steps)

#ifdef POLYBENCH_USE_C99_PROTO
#define EXTENT(constant, parameter) parameter
#else
#define EXTENT(constant, parameter) constant
#endif
#define EXTENT_M EXTENT(M, m)
#define EXTENT_N EXTENT(N, n)
#define EXTENT_P EXTENT(P, p)
#define EXTENT_Q EXTENT(Q, q)
#define EXTENT_R EXTENT(R, r)
#define EXTENT_STEPS EXTENT(STEPS, steps)

#ifdef POLYBENCH_USE_RESTRICT
#define RESTRICT restrict
#else
#define RESTRICT
#endif

/* Array parameters: `real MAT(a, M, N)` is `real a[M][N]` by default. */
#define VEC(name, x) name[RESTRICT EXTENT_##x]
#define MAT(name, x, y) name[RESTRICT EXTENT_##x][EXTENT_##y]
#define CUBE(name, x, y, z) name[RESTRICT EXTENT_##x][EXTENT_##y][EXTENT_##z]

#define NOINLINE __attribute__((noinline))

/* Each allocation starts with a link to the one before, to be freed at exit. */
static void *last_block;

static inline void free_blocks(void) {
  while (last_block) {
    void *block = last_block;
    last_block = *(void **)block;
    free(block);
  }
}

/* Zeroed heap memory, aligned to 64 bytes. It is written here so that the
   kernel takes no first-touch page faults. */
static inline void *allocate(size_t bytes) {
  void **block = malloc(sizeof(void *) + 63 + bytes);
  if (!block) {
    fprintf(stderr, "cannot allocate %zu bytes\n", bytes);
    exit(1);
  }
  if (!last_block)
    atexit(free_blocks);
  *block = last_block;
  last_block = block;

  unsigned char *start = (unsigned char *)(block + 1);
  start += -(uintptr_t)start % 64;
  for (size_t i = 0; i < bytes; i++)
    start[i] = 0;
  return start;
}

/* Uniform in [0, limit), from a 64-bit linear congruential generator. */
static inline int random_below(int limit) {
  static uint64_t state = 20240229;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (int)((state >> 32) * (uint64_t)limit >> 32);
}

static inline void *zeros(size_t count) {
  return allocate(count * sizeof(real));
}

/* Uniform in (0, 1]. The values are exact in float, so compiler flags cannot
   change them. */
static inline void *randoms(size_t count) {
  real *values = zeros(count);
  for (size_t i = 0; i < count; i++)
    values[i] = REAL(random_below(1 << 24) + 1) / (1 << 24);
  return values;
}

/* A random matrix whose diagonal outweighs the rest of its column, and of its
   row too if it is square. */
static inline void *dominant(size_t rows, size_t columns) {
  real *values = randoms(rows * columns);
  for (size_t i = 0; i < rows && i < columns; i++)
    values[i * columns + i] += REAL(rows);
  return values;
}

/* Prints the 64-bit FNV-1a hash of the bytes. */
static inline void print_hash(const char *name, const void *data, size_t bytes) {
  const unsigned char *byte = data;
  uint64_t hash = 0xcbf29ce484222325u;
  for (size_t i = 0; i < bytes; i++)
    hash = (hash ^ byte[i]) * 0x100000001b3u;
  printf("%s %016llx\n", name, (unsigned long long)hash);
}

/* Prints the line of an output array, given its outermost extent. */
#define REPORT(array, extent) print_hash(#array, array, (extent) * sizeof *(array))

#endif
