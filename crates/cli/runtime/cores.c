/* Stands in for libgomp, to predict how a program that gcc has built scales on more cores than this machine has.

   Each thread is a fibre with its own clock, and the fibre that is furthest behind runs next. clock_gettime returns that
   simulated time. Memory and caches are not modelled, so the result is what the division of work allows.

   It covers parallel regions, static and dynamic loops, barriers, single, atomic and critical, and the waits of scopc's
   wavefronts if those are built with -DSCOPC_SIMULATED. Anything else fails to link. */
#define _GNU_SOURCE
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { MOST_THREADS = 256, STACK_BYTES = 4 << 20, OPEN_LOOPS = 4096 };

/* Seconds. These are assumptions: a fork or a barrier takes about 4 us with 64 threads, and a cache line 0.2 us from one
   core to another. */
static const double SYNC_PER_LEVEL = 0.6e-6, TRANSFER = 0.2e-6;

typedef struct {
  long next, end, step, chunk;
} Loop;

typedef struct {
  ucontext_t context;
  char *stack;
  double clock;
  enum State { READY, AT_BARRIER, LISTENING, DONE } state;
  /* What it waits for news of. */
  const void *topic;
  long loops, singles;
} Thread;

static Thread threads[MOST_THREADS], *current;
static ucontext_t scheduler;
static Loop loops[OPEN_LOOPS];
static long loops_begun, singles_begun;
static int team = 1;
static double resumed, offset;
static void (*body)(void *), *argument;

static double real_time(void) {
  struct timespec time;
  syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

double omp_get_wtime(void) { return current ? current->clock + real_time() - resumed : real_time() + offset; }
int omp_get_thread_num(void) { return current ? current - threads : 0; }
int omp_get_num_threads(void) { return team; }
int omp_in_parallel(void) { return team > 1; }

int omp_get_max_threads(void) {
  const char *text = getenv("OMP_NUM_THREADS");
  return text ? atoi(text) : 1;
}

int clock_gettime(clockid_t which, struct timespec *time) {
  double now = omp_get_wtime();
  (void)which;
  *time = (struct timespec){now, fmod(now, 1) * 1e9};
  return 0;
}

/* Lets the others catch up. One thread alone needs no turns. */
static void pause_as(enum State state, double cost) {
  if (!current || (team == 1 && state != DONE))
    return;
  current->clock = omp_get_wtime() + cost;
  current->state = state;
  swapcontext(&current->context, &scheduler);
}

static void thread_main(void) {
  body(argument);
  pause_as(DONE, 0);
}

static void start(Thread *thread, double clock) {
  if (!thread->stack)
    thread->stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (thread->stack == MAP_FAILED)
    abort();
  getcontext(&thread->context);
  thread->context.uc_stack = (stack_t){.ss_sp = thread->stack, .ss_size = STACK_BYTES};
  makecontext(&thread->context, thread_main, 0);
  thread->clock = clock, thread->state = READY, thread->loops = loops_begun, thread->singles = 0;
}

static void run_team(void (*work)(void *), void *data, unsigned wanted, const Loop *first) {
  double latest = omp_get_wtime();
  team = wanted ? (int)wanted : omp_get_max_threads();
  if (current || team > MOST_THREADS)
    abort();
  double sync = team > 1 ? SYNC_PER_LEVEL * (1 + log2(team)) : 0;
  body = work, argument = data, singles_begun = 0, loops_begun = first != NULL;
  if (first)
    loops[0] = *first;
  for (int at = 0; at < team; at++)
    start(&threads[at], latest + sync);
  for (bool is_waiting = true; is_waiting;) {
    current = NULL;
    for (Thread *thread = threads; thread < threads + team; thread++) {
      if (thread->state == READY && (!current || thread->clock < current->clock))
        current = thread;
      latest = fmax(latest, thread->clock);
    }
    if (current) {
      resumed = real_time();
      swapcontext(&scheduler, &current->context);
      continue;
    }
    is_waiting = false, latest += sync;
    for (Thread *thread = threads; thread < threads + team; thread++) {
      if (thread->state == LISTENING)
        abort();
      if (thread->state == AT_BARRIER)
        thread->state = READY, thread->clock = latest, is_waiting = true;
    }
  }
  team = 1, offset = latest - real_time();
}

/* Before a thread changes `topic`. The others must not see that until their own clocks are as far. */
void scopc_simulated_news(const void *topic) {
  pause_as(READY, TRANSFER);
  for (Thread *thread = threads; current && thread < threads + team; thread++)
    if (thread->state == LISTENING && thread->topic == topic)
      thread->state = READY, thread->clock = fmax(thread->clock, current->clock) + TRANSFER;
}

void scopc_simulated_wait(const void *topic) {
  current->topic = topic;
  pause_as(LISTENING, 0);
}

bool GOMP_loop_nonmonotonic_dynamic_next(long *from, long *to) {
  pause_as(READY, TRANSFER);
  Loop *loop = &loops[(current->loops - 1) % OPEN_LOOPS];
  long left = loop->end - loop->next, size = loop->chunk * loop->step;
  if (loop->step > 0 ? left <= 0 : left >= 0)
    return false;
  *from = loop->next;
  *to = loop->next += labs(size) < labs(left) ? size : left;
  return true;
}

bool GOMP_loop_nonmonotonic_dynamic_start(long first, long end, long step, long chunk, long *from, long *to) {
  if (current->loops++ == loops_begun)
    loops[loops_begun++ % OPEN_LOOPS] = (Loop){first, end, step, chunk};
  return GOMP_loop_nonmonotonic_dynamic_next(from, to);
}

void GOMP_parallel_loop_nonmonotonic_dynamic(void (*work)(void *), void *data, unsigned wanted, long first, long end,
                                             long step, long chunk, unsigned flags) {
  (void)flags;
  run_team(work, data, wanted, &(Loop){first, end, step, chunk});
}

void GOMP_parallel(void (*work)(void *), void *data, unsigned wanted, unsigned flags) {
  (void)flags;
  run_team(work, data, wanted, NULL);
}

void GOMP_barrier(void) { pause_as(AT_BARRIER, 0); }
void GOMP_loop_end(void) { GOMP_barrier(); }
bool GOMP_single_start(void) { return !current || (current->singles++ == singles_begun && ++singles_begun); }

/* Fibres switch only in the calls above, so these need no lock. */
void GOMP_loop_end_nowait(void) {}
void GOMP_atomic_start(void) {}
void GOMP_atomic_end(void) {}
void GOMP_critical_start(void) {}
void GOMP_critical_end(void) {}
