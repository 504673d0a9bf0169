/* Support for the kernels that scopc generates. The host's part is C, which is C++ too. */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __cplusplus
#define SCOPC_EXPORT extern "C"
template <int Length> inline const long *scopc_list(const long (&all)[Length]) { return all; }
#define SCOPC_LIST(...) scopc_list({__VA_ARGS__})
#else
#define SCOPC_EXPORT
#define SCOPC_LIST(...) ((const long[]){__VA_ARGS__})
#endif

/* A program keeps one of these, however many files have kernels. */
#define SCOPC_ONE __attribute__((__weak__))

/* `scopc verify` counts events. */
#ifdef SCOPC_PROBED
SCOPC_EXPORT void scopc_probe_event(const char *);
#define SCOPC_EVENT(name) scopc_probe_event(name)
#else
#define SCOPC_EVENT(name) ((void)0)
#endif

/* `scopc bench` times the kernels without the transfers, and a library on matrix products of the same sizes. */
#ifdef SCOPC_TIMED
SCOPC_EXPORT void scopc_probe_start(void);
SCOPC_EXPORT void scopc_probe_stop(void);
SCOPC_EXPORT void scopc_probe_product(long, long, long, long);
#define SCOPC_START() (scopc_finish(), scopc_probe_start())
#define SCOPC_STOP() (scopc_finish(), scopc_probe_stop())
#define SCOPC_PRODUCT(rows, columns, terms, size) scopc_probe_product(rows, columns, terms, size)
#else
#define SCOPC_START() ((void)0)
#define SCOPC_STOP() ((void)0)
#define SCOPC_PRODUCT(rows, columns, terms, size) ((void)0)
#endif

SCOPC_ONE pthread_mutex_t scopc_lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((__noreturn__)) static inline void scopc_fail(const char *what, const char *why) {
  fprintf(stderr, "scopc: %s failed: %s\n", what, why);
  SCOPC_EVENT("failed");
  exit(EXIT_FAILURE);
}

static inline void *scopc_zeroed(size_t bytes) {
  void *memory = calloc(bytes, 1);
  if (!memory)
    scopc_fail("calloc", "the host is out of memory");
  return memory;
}

/* A place in one of the device's buffers. Without a buffer, `at` is an address. */
typedef struct {
  void *buffer;
  size_t at;
} scopc_spot;

static inline scopc_spot scopc_at(void *buffer, size_t at) {
  scopc_spot spot = {buffer, at};
  return spot;
}

/* The blocks along one dimension of a grid. If there are more tiles than `most`, each block takes several. */
static inline long scopc_blocks(long first, long last, long tile, long most) {
  const long tiles = last < first ? 1 : (last - first) / tile + 1;
  return tiles < most ? tiles : most;
}
