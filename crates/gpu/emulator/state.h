/* The emulator runs kernels on the CPU, one thread at a time, and stops at whatever would be undefined on a GPU.
   This part has the clock by which it tells whether two accesses could have come in either order. */
#undef _FORTIFY_SOURCE /* It forbids jumps between stacks. */
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "cuda_runtime.h"

struct scopc_running scopc_running;

/* The program's own threads take turns at the device. */
static pthread_mutex_t device_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int is_in_kernel;
static const char *kernel_name;

/* An epoch ends with each block and at each barrier. Within one, threads run in no order. */
static uint64_t epoch = 1, block_start = 1, launch_start = 1;
static unsigned thread_number;

__attribute__((noreturn, format(printf, 1, 2))) static void stop(const char *format, ...) {
  const uint3 block = scopc_running.block, thread = scopc_running.thread;
  va_list arguments;
  va_start(arguments, format);
  fputs("scopc emulator: ", stderr);
  if (is_in_kernel)
    fprintf(stderr, "%s, block (%u, %u, %u), thread (%u, %u, %u): ", kernel_name, block.x, block.y, block.z, thread.x,
            thread.y, thread.z);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  abort();
}

static void *zeroed(size_t count, size_t size) {
  void *memory = calloc(count + 1, size);
  if (!memory)
    stop("out of memory");
  return memory;
}

enum { THREAD_BITS = 12, SEVERAL_THREADS = (1 << THREAD_BITS) - 1 };

/* The last write of an element, and the read that the most later writes would conflict with. Each is an epoch,
   with a thread in the low bits. */
struct history {
  uint64_t write, read;
};

/* Whether no barrier orders the access at `stamp` before this thread's. Those before `start` do not count. */
static int is_unordered(uint64_t stamp, uint64_t start) {
  const uint64_t then = stamp >> THREAD_BITS;
  return then >= start && (then < block_start || (then == epoch && (stamp & SEVERAL_THREADS) != thread_number));
}

static void record(struct history *history, int writes, uint64_t start, const char *memory) {
  const uint64_t now = epoch << THREAD_BITS | thread_number;
  if (is_unordered(history->write, start))
    stop("the result depends on the order of threads: this %s of %s races with a write", writes ? "write" : "read",
         memory);
  if (writes && is_unordered(history->read, start))
    stop("the result depends on the order of threads: this write of %s races with a read", memory);
  if (writes)
    history->write = now;
  else if (!is_unordered(history->read, start))
    history->read = now;
  else
    history->read |= SEVERAL_THREADS;
}
