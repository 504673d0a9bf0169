
/* Reductions across threads. Each operator has a macro that gives a thread's first value from that of the accumulator. */
#define SCOPC_SUM(a, b) ((a) + (b))
#define SCOPC_SUM_START(T, a) (-(T)0)
#define SCOPC_TIMES(a, b) ((a) * (b))
#define SCOPC_TIMES_START(T, a) 1
#define SCOPC_XOR(a, b) ((a) ^ (b))
#define SCOPC_XOR_START(T, a) 0
#define SCOPC_AND(a, b) ((a) & (b))
#define SCOPC_AND_START(T, a) (a)
#define SCOPC_OR(a, b) ((a) | (b))
#define SCOPC_OR_START(T, a) (a)
#define SCOPC_LEAST(a, b) ((b) < (a) || (a) != (a) ? (b) : (a))
#define SCOPC_LEAST_START(T, a) (a)
#define SCOPC_GREATEST(a, b) ((b) > (a) || (a) != (a) ? (b) : (a))
#define SCOPC_GREATEST_START(T, a) (a)

/* Combines the values of a block's threads into that block's one of `parts`. */
#define SCOPC_TO_PART(OPERATOR, T, own, parts) \
  do {                                         \
    SCOPC_COMBINE(OPERATOR, T, own);           \
    if (SCOPC_THREAD == 0)                     \
      parts[SCOPC_BLOCK] = own;                \
  } while (0)

/* The same, where no other block has terms for the accumulator. */
#define SCOPC_TO_TOTAL(OPERATOR, T, own, total) \
  do {                                          \
    SCOPC_COMBINE(OPERATOR, T, own);            \
    if (SCOPC_THREAD == 0)                      \
      total = OPERATOR(total, own);             \
  } while (0)

/* For a kernel of one block, which finishes what `count` blocks have left. */
#define SCOPC_FROM_PARTS(OPERATOR, T, parts, count, total)                                    \
  do {                                                                                        \
    T scopc_own = OPERATOR##_START(T, total);                                                 \
    for (long scopc_part = SCOPC_THREAD; scopc_part < count; scopc_part += SCOPC_THREADS) \
      scopc_own = OPERATOR(scopc_own, parts[scopc_part]);                                     \
    SCOPC_TO_TOTAL(OPERATOR, T, scopc_own, total);                                            \
  } while (0)
