
/* Keeps the memory of a team's copies for the next run of a region. Giving it back is work for one thread alone, which with
   many threads takes longer than a large product does. */
#if defined _OPENMP && !defined SCOPC_HAS_KEEP
#define SCOPC_HAS_KEEP
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wredundant-decls"
extern void *scopc_borrow_block(long, long), scopc_return_block(void *, long);

/* A block is kept if it has so many bytes in all, and at most so many for each thread. Its first two words have its size. */
enum { scopc_least_kept = 128 << 10, scopc_most_kept = 2 << 20, scopc_shelves = 6 };
static long *scopc_kept[scopc_shelves];

__attribute__((__destructor__)) static void scopc_clear_shelves(void) {
  int scopc_at;
  for (scopc_at = 0; scopc_at < scopc_shelves; scopc_at++)
    __builtin_free(__atomic_exchange_n(&scopc_kept[scopc_at], (long *)0, __ATOMIC_ACQUIRE));
}

__attribute__((__weak__)) void *scopc_borrow_block(long scopc_bytes, long scopc_team_size) {
  long *scopc_block = 0;
  int scopc_at, scopc_may_keep = scopc_bytes >= scopc_least_kept && scopc_bytes <= scopc_team_size * scopc_most_kept;
  for (scopc_at = 0; scopc_at < scopc_shelves && scopc_may_keep && scopc_team_size > 1; scopc_at++) {
    scopc_block = __atomic_exchange_n(&scopc_kept[scopc_at], (long *)0, __ATOMIC_ACQUIRE);
    if (scopc_block && *scopc_block >= scopc_bytes)
      return scopc_block + 2;
    __builtin_free(scopc_block);
  }
  scopc_block = (long *)__builtin_malloc((unsigned long)scopc_bytes + 2 * sizeof(long));
  if (!scopc_block)
    return 0;
  *scopc_block = scopc_may_keep ? scopc_bytes : 0;
  return scopc_block + 2;
}

__attribute__((__weak__)) void scopc_return_block(void *scopc_start, long scopc_team_size) {
  long *scopc_block = scopc_start ? (long *)scopc_start - 2 : 0;
  int scopc_at;
  for (scopc_at = 0; scopc_at < scopc_shelves && scopc_block && *scopc_block && scopc_team_size > 1; scopc_at++)
    scopc_block = __atomic_exchange_n(&scopc_kept[scopc_at], scopc_block, __ATOMIC_ACQ_REL);
  __builtin_free(scopc_block);
}
#pragma GCC diagnostic pop
#endif
