#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef SCOPC_EXACT
#pragma OPENCL FP_CONTRACT OFF
#endif

#define SCOPC_INLINE static inline

/* What the work-items of a kernel do together. */
#define SCOPC_THREAD ((int)(get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2))))
#define SCOPC_THREADS ((int)(get_local_size(0) * get_local_size(1) * get_local_size(2)))
#define SCOPC_BLOCK (get_group_id(0) + get_num_groups(0) * (get_group_id(1) + get_num_groups(1) * get_group_id(2)))

/* Combines the values of a group. Its first work-item gets the result. Each hands in its value once, in `scopc_scratch`. */
#define SCOPC_COMBINE(OPERATOR, T, own)                                                    \
  do {                                                                                     \
    local T *const scopc_all = (local T *)scopc_scratch;                                   \
    const int scopc_me = SCOPC_THREAD;                                                     \
    for (int scopc_left = SCOPC_THREADS; scopc_left > 1; scopc_left = (scopc_left + 1) / 2) { \
      const int scopc_half = (scopc_left + 1) / 2;                                         \
      if (scopc_me >= scopc_half && scopc_me < scopc_left)                                 \
        scopc_all[scopc_me] = own;                                                         \
      barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                                 \
      if (scopc_me + scopc_half < scopc_left)                                              \
        own = OPERATOR(own, scopc_all[scopc_me + scopc_half]);                             \
    }                                                                                      \
    barrier(CLK_LOCAL_MEM_FENCE);                                                          \
  } while (0)

SCOPC_INLINE bool scopc_is_set(global int *flag) { return atomic_or(flag, 0) != 0; }

SCOPC_INLINE long scopc_within(long at, long length, global int *flag) {
  if (at >= 0 && at < length)
    return at;
  atomic_or(flag, 1);
  return 0;
}
