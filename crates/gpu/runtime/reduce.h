
/* Reductions across threads. `start` gives a thread's first value from that of the accumulator. */
namespace scopc {

#define SCOPC_OPERATOR(Name, first, combined)                                          \
  struct Name {                                                                        \
    template <class T> __device__ static T start(T a) { return (void)a, (T)(first); }  \
    template <class T> __device__ static T combine(T a, T b) { return (T)(combined); } \
  }

SCOPC_OPERATOR(Sum, -(T)0, a + b);
SCOPC_OPERATOR(Product, 1, a * b);
SCOPC_OPERATOR(Xor, 0, a ^ b);
SCOPC_OPERATOR(And, a, a & b);
SCOPC_OPERATOR(Or, a, a | b);
SCOPC_OPERATOR(Least, a, b < a || a != a ? b : a);
SCOPC_OPERATOR(Greatest, a, b > a || a != a ? b : a);

#undef SCOPC_OPERATOR

/* Room for a number of any type for each thread. */
static __device__ inline void *scratch() {
  __shared__ long memory[1024];
  return memory;
}

/* Combines the values of a block's threads. The first thread gets the result. */
template <class Operator, class T> __device__ inline T combine_block(T own) {
  T *const all = (T *)scratch();
  const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  for (unsigned left = blockDim.x * blockDim.y * blockDim.z; left > 1;) {
    const unsigned kept = (left + 1) / 2;
    /* Each thread hands in its value once, so no place is written twice. */
    if (thread >= kept && thread < left)
      all[thread] = own;
    __syncthreads();
    if (thread + kept < left)
      own = Operator::combine(own, all[thread + kept]);
    left = kept;
  }
  __syncthreads();
  return own;
}

template <class Operator, class T> __device__ inline void reduce(T own, T *parts) {
  own = combine_block<Operator>(own);
  if (threadIdx.x + threadIdx.y + threadIdx.z == 0)
    parts[blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z)] = own;
}

template <class Operator, class T> static __global__ void finish_reduction(const T *parts, unsigned count, T *total) {
  T own = Operator::start(*total);
  for (unsigned at = threadIdx.x; at < count; at += blockDim.x)
    own = Operator::combine(own, parts[at]);
  own = combine_block<Operator>(own);
  if (threadIdx.x == 0)
    *total = Operator::combine(*total, own);
}

/* The result of each block of a launch. */
template <class T> struct Parts : Buffer<T> {
  using Buffer<T>::Buffer;

  template <class Operator> void finish(dim3 grid, T *total) {
    const auto kernel = finish_reduction<Operator, T>;
    SCOPC_LAUNCH(kernel, dim3(1), dim3(256), this->data, grid.x * grid.y * grid.z, total);
  }
};

} // namespace scopc
