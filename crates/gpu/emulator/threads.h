
/* Launches. Each thread is a fibre that runs to its next barrier, and the compiler reports each of its accesses. */

enum { MOST_THREADS = 1024, STACK_BYTES = 1 << 20, FINISHED = -1, SHUFFLE = -2 };

static struct fibre {
  jmp_buf resume;
  char *stack;
  /* The line of the barrier that it waits at. */
  int line;
} fibres[MOST_THREADS];

static jmp_buf scheduler;

static struct {
  void (*call)(void *);
  void *arguments;
  size_t bytes;
} launched;

/* The linker marks the ends of the section that holds all shared memory. */
extern char __start_scopc_shared[] __attribute__((weak)), __stop_scopc_shared[] __attribute__((weak));
static struct history *shared_histories;

void scopc_barrier(int line) {
  fibres[thread_number].line = line;
  if (!_setjmp(fibres[thread_number].resume))
    _longjmp(scheduler, 1);
}

void scopc_shuffle(unsigned mask, void *value, size_t size, unsigned step) {
  static char values[MOST_THREADS][8];
  const unsigned own = thread_number, lane = own % 32;
  const uint3 block = scopc_running.block_size;
  const unsigned lanes = block.x * block.y * block.z - (own - lane);
  if (mask != (lanes < 32 ? (1u << lanes) - 1 : ~0u))
    stop("the mask of a shuffle is not that of the warp");
  memcpy(values[own], value, size);
  scopc_barrier(SHUFFLE);
  if (lane + step < 32 && lane + step < lanes)
    memcpy(value, values[own + step], size);
  scopc_barrier(SHUFFLE);
}

static void run_threads(void) {
  for (;;) {
    launched.call(launched.arguments);
    scopc_barrier(FINISHED);
  }
}

/* Runs the current thread up to its next barrier. Unlike swapcontext, these jumps need no system call. */
static void advance(void) {
  static ucontext_t start;
  if (_setjmp(scheduler))
    return;
  struct fibre *fibre = &fibres[thread_number];
  if (fibre->stack)
    _longjmp(fibre->resume, 1);
  fibre->stack = zeroed(STACK_BYTES, 1);
  getcontext(&start);
  start.uc_stack = (stack_t){.ss_sp = fibre->stack, .ss_size = STACK_BYTES};
  makecontext(&start, run_threads, 0);
  setcontext(&start);
}

static void run_block(uint3 size) {
  block_start = epoch + 1;
  do {
    epoch++;
    for (thread_number = 0; thread_number < size.x * size.y * size.z; thread_number++) {
      const unsigned at = thread_number;
      scopc_running.thread = (uint3){at % size.x, at / size.x % size.y, at / size.x / size.y};
      advance();
      if (fibres[at].line != fibres[0].line)
        stop("not all threads reach the barrier at line %d", fibres[fibres[at].line == FINISHED ? 0 : at].line);
    }
  } while (fibres[0].line != FINISHED);
}

void scopc_launch(const char *name, uint3 grid, uint3 block, void (*call)(void *), void *arguments, size_t bytes) {
  const double threads = (double)block.x * block.y * block.z;
  if (threads < 1 || threads > MOST_THREADS || block.z > 64 || grid.x - 1 >= INT32_MAX || grid.y - 1 >= 65535 ||
      grid.z - 1 >= 65535)
    stop("the grid or the block of %s is beyond the device's limits", name);
  pthread_mutex_lock(&device_lock);
  if (!shared_histories)
    shared_histories = zeroed((size_t)(__stop_scopc_shared - __start_scopc_shared), sizeof *shared_histories);
  kernel_name = name;
  launched.call = call;
  launched.arguments = arguments;
  launched.bytes = bytes;
  launch_start = epoch + 1;
  scopc_running.grid_size = grid;
  scopc_running.block_size = block;
  is_in_kernel = 1;
  for (unsigned z = 0; z < grid.z; z++)
    for (unsigned y = 0; y < grid.y; y++)
      for (unsigned x = 0; x < grid.x; x++) {
        scopc_running.block = (uint3){x, y, z};
        run_block(block);
      }
  is_in_kernel = 0;
  pthread_mutex_unlock(&device_lock);
}

static int lies_in(const void *address, const void *start, size_t bytes) {
  return (uintptr_t)address - (uintptr_t)start < bytes;
}

static void watch(const void *address, size_t size, int writes) {
  if (!is_in_kernel || lies_in(address, fibres[thread_number].stack, STACK_BYTES))
    return;
  if (lies_in(address, __start_scopc_shared, (size_t)(__stop_scopc_shared - __start_scopc_shared))) {
    struct history *history = &shared_histories[(const char *)address - __start_scopc_shared];
    if (!writes && history->write >> THREAD_BITS < block_start)
      stop("the result depends on the order of threads: shared memory is read before this block has written it");
    record(history, writes, block_start, "shared memory");
    return;
  }
  if (!writes && (lies_in(address, &scopc_running, sizeof scopc_running) || lies_in(address, launched.arguments, launched.bytes)))
    return;
  struct scopc_allocation *one = holder(address, size);
  if (!one)
    stop("a %s of %zu bytes is out of range", writes ? "write" : "read", size);
  /* A struct counts in its widest parts that are aligned. */
  const size_t offset = (size_t)((const char *)address - one->data), all = offset | size | 8;
  history_of(one, offset, all & -all);
  for (size_t done = 0; done < size; done += one->element)
    record(history_of(one, offset + done, one->element), writes, launch_start, "global memory");
}

int atomicOr(int *to, int bits) {
  const int old = *to;
  *to |= bits;
  return old;
}

int __ldcv(const int *from) { return *from; }

/* What code that is built with -fsanitize=thread,bounds calls. */
#define WATCH(size)                                                                \
  void __tsan_read##size(void *address) { watch(address, size, 0); }               \
  void __tsan_write##size(void *address) { watch(address, size, 1); }              \
  void __tsan_unaligned_read##size(void *address) { watch(address, size, 0); }     \
  void __tsan_unaligned_write##size(void *address) { watch(address, size, 1); }

WATCH(1) WATCH(2) WATCH(4) WATCH(8) WATCH(16)

void __tsan_read_range(void *address, size_t size) { watch(address, size, 0); }
void __tsan_write_range(void *address, size_t size) { watch(address, size, 1); }
void *__tsan_memcpy(void *to, const void *from, size_t bytes) { return memcpy(to, from, bytes); }
void *__tsan_memmove(void *to, const void *from, size_t bytes) { return memmove(to, from, bytes); }
void *__tsan_memset(void *to, int byte, size_t bytes) { return memset(to, byte, bytes); }
void __tsan_init(void) {}
void __tsan_func_entry(void *caller) { (void)caller; }
void __tsan_func_exit(void *unused) { (void)unused; }

void __ubsan_handle_out_of_bounds(void *where, void *subscript) {
  (void)where, (void)subscript;
  stop("a subscript of an array in shared or local memory is out of range");
}
