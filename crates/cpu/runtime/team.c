
/* The number of threads that scopc's loops may use here, and a way for its other support code to use them. */
#if defined _OPENMP && !defined SCOPC_HAS_TEAM
#define SCOPC_HAS_TEAM
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wredundant-decls"
extern int scopc_team(void);
extern void scopc_share_out(void (*)(void *, long), void *, int);
#define SCOPC_LABEL_TEXT(prefix, name) __asm__(#prefix name)
#define SCOPC_LABEL(prefix, name) SCOPC_LABEL_TEXT(prefix, name)
extern int scopc_at_fork(void (*)(void), void (*)(void), void (*)(void))
    SCOPC_LABEL(__USER_LABEL_PREFIX__, "pthread_atfork");
extern int omp_in_parallel(void), omp_get_max_threads(void);

/* The child of a fork would wait for its parent's threads, which it does not have. */
static int scopc_is_child;
static void scopc_in_child(void) { scopc_is_child = 1; }
__attribute__((__constructor__)) static void scopc_watch_forks(void) { scopc_at_fork(0, 0, scopc_in_child); }

#if defined __linux__ && (defined __x86_64__ || defined __aarch64__)
extern long scopc_map(void *, unsigned long, int, int, int, long) __asm__("mmap");
extern int scopc_unmap(long, unsigned long) __asm__("munmap");

/* `malloc` would touch the block, and freeing it would then interrupt every thread. */
static int scopc_has_room(unsigned long scopc_bytes) {
  enum { scopc_read_write = 3, scopc_private_anonymous = 0x22 };
  long scopc_room = scopc_map(0, scopc_bytes, scopc_read_write, scopc_private_anonymous, -1, 0);
  return scopc_room != -1 && !scopc_unmap(scopc_room, scopc_bytes);
}
#else
static int scopc_has_room(unsigned long scopc_bytes) {
  void *volatile scopc_room = __builtin_malloc(scopc_bytes);
  int scopc_found = scopc_room != 0;
  __builtin_free(scopc_room);
  return scopc_found;
}
#endif

__attribute__((__weak__)) int scopc_team(void) {
  /* The largest team that has had room for its stacks. OpenMP ends the program if there is none. */
  static __thread int scopc_tried, scopc_fitted;
  int scopc_wanted = scopc_is_child || omp_in_parallel() ? 1 : omp_get_max_threads();
  if (scopc_wanted > scopc_tried && scopc_wanted > 1) {
    scopc_fitted = scopc_tried = scopc_wanted;
    while (scopc_fitted > 1 && !scopc_has_room((unsigned long)scopc_fitted * (9UL << 20)))
      scopc_fitted /= 2;
  }
  return scopc_wanted > 1 && scopc_wanted > scopc_fitted ? scopc_fitted : scopc_wanted;
}

__attribute__((__weak__)) void scopc_share_out(void (*scopc_work)(void *, long), void *scopc_data, int scopc_shares) {
  int scopc_share;
#pragma omp parallel for schedule(static) num_threads(scopc_shares)
  for (scopc_share = 0; scopc_share < scopc_shares; scopc_share++)
    scopc_work(scopc_data, scopc_share);
}
#pragma GCC diagnostic pop
#endif
