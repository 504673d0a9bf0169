
/* What the threads of a kernel do together. */
#define SCOPC_THREAD (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z))
#define SCOPC_THREADS (blockDim.x * blockDim.y * blockDim.z)
#define SCOPC_BLOCK (blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z))

/* Combines the values of each warp by shuffles, and then those of the warps. The first thread gets the result.
   `scratch` has room for a number of any type for each warp. */
template <class T, class Operator> __device__ inline T scopc_combine(T own, long *scratch, Operator combined) {
  const unsigned thread = SCOPC_THREAD, threads = SCOPC_THREADS, lane = thread % 32, later = threads - (thread - lane);
  const unsigned lanes = later < 32 ? later : 32;
  for (unsigned step = 16; step > 0; step /= 2) {
    const T other = (T)__shfl_down_sync(0xffffffffu >> (32 - lanes), +own, step);
    if (lane + step < lanes)
      own = combined(own, other);
  }
  if (lane == 0)
    ((T *)scratch)[thread / 32] = own;
  __syncthreads();
  for (unsigned warp = 1; thread == 0 && 32 * warp < threads; warp++)
    own = combined(own, ((T *)scratch)[warp]);
  __syncthreads();
  return own;
}

#define SCOPC_COMBINE(OPERATOR, T, own) \
  own = scopc_combine(own, scopc_scratch, [](T scopc_a, T scopc_b) { return (T)OPERATOR(scopc_a, scopc_b); })

__device__ inline bool scopc_is_set(const int *flag) { return __ldcv(flag) != 0; }

__device__ inline long scopc_within(long at, long length, int *flag) {
  if (at >= 0 && at < length)
    return at;
  atomicOr(flag, 1);
  return 0;
}
