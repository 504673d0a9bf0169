/* Runs the tasks of a dataflow region as fibres. Each runs until a FIFO stops it, so they really interleave. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <initializer_list>

#include "scopc_clock.h"

/* The call is kept up to the end of the region's block, where it runs. */
#define SCOPC_PASTE(a, b) a##b
#define SCOPC_NAMED(line, call, ...)               \
  auto SCOPC_PASTE(scopc_task, line) = [&] { call; }; \
  scopc::add(#call, SCOPC_PASTE(scopc_task, line), {__VA_ARGS__})
#define SCOPC_TASK_AFTER(call, ...) SCOPC_NAMED(__COUNTER__, call, __VA_ARGS__)
#define SCOPC_TASK(call) SCOPC_NAMED(__COUNTER__, call, )
#define SCOPC_JOIN() scopc::join()

namespace scopc {

/* A task has its buffers on its stack. */
enum { MOST_TASKS = 1024, MOST_WAITS = 64, STACK_BYTES = 1 << 26 };

struct Obstacle {
  const char *stream;
  bool is_full;
};

struct Task {
  const char *text;
  void (*call)(void *);
  void *closure, *stack;
  int waits[MOST_WAITS], wait_count;
  bool is_done;
  Obstacle obstacle;
  Clock clock;
  jmp_buf resume;
};

struct Region {
  Task tasks[MOST_TASKS], *current;
  int count;
  bool has_moved;
  jmp_buf scheduler;
};

inline Region &region() {
  static thread_local Region own;
  return own;
}

__attribute__((noreturn, format(printf, 1, 2))) inline void stop(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("scopc simulator: ", stderr);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  abort();
}

inline void *reserve(size_t bytes) {
  void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED)
    stop("out of memory");
  return memory;
}

template <class Call> void add(const char *text, Call &call, std::initializer_list<int> waits) {
  if (region().count == MOST_TASKS || waits.size() > MOST_WAITS)
    stop("a dataflow region is too large");
  Task &task = region().tasks[region().count++];
  task.text = text;
  task.call = [](void *closure) { (*(Call *)closure)(); };
  task.closure = &call;
  task.is_done = false;
  task.wait_count = 0;
  task.obstacle = {};
  task.clock = {};
  task.clock.now = counts().top.now;
  for (const int earlier : waits)
    task.waits[task.wait_count++] = earlier;
}

/* Lets the other tasks run. */
inline void wait(Obstacle obstacle) {
  Region &all = region();
  all.current->obstacle = obstacle;
  if (!_setjmp(all.current->resume))
    _longjmp(all.scheduler, 1);
}

/* A fibre serves the task at its position in one region after the other. */
inline void serve() {
  for (Task &task = *region().current;;) {
    task.call(task.closure);
    task.is_done = region().has_moved = true;
    wait({});
  }
}

__attribute__((noinline)) inline void advance(Task &task) {
  static thread_local ucontext_t start;
  region().current = &task;
  if (_setjmp(region().scheduler))
    return;
  if (task.stack)
    _longjmp(task.resume, 1);
  getcontext(&start);
  start.uc_stack.ss_sp = task.stack = reserve(STACK_BYTES);
  start.uc_stack.ss_size = STACK_BYTES;
  makecontext(&start, serve, 0);
  setcontext(&start);
}

/* Says why no task can go on. A stream's other end is the task whose call names it too. */
inline void explain(const Region &all) {
  for (const Task *task = all.tasks; task < all.tasks + all.count; task++) {
    const char *const name = task->is_done ? nullptr : task->obstacle.stream;
    if (name)
      fprintf(stderr, "%.*s waits for `%s`, which is %s\n", (int)strcspn(task->text, "("), task->text, name,
              task->obstacle.is_full ? "full" : "empty");
  }
  for (const Task *task = all.tasks; task < all.tasks + all.count; task++)
    for (const Task *other = all.tasks; other < all.tasks + all.count; other++) {
      const char *const name = task->obstacle.stream;
      const char *const found = name && other->is_done ? strstr(other->text, name) : nullptr;
      if (found && strchr("( ", found[-1]) && strchr(",)", found[strlen(name)]))
        stop(task->obstacle.is_full ? "values are left over in `%s`, whose reader has ended"
                                    : "`%s` is read while empty, and its writer has ended",
             name);
    }
  stop("deadlock");
}

inline void join() {
  Region &all = region();
  for (int left = all.count; left > 0;) {
    all.has_moved = false;
    /* The last task goes first, so that none can rely on the order of the calls. */
    for (int at = all.count - 1; at >= 0; at--) {
      Task &task = all.tasks[at];
      bool is_ready = !task.is_done;
      for (int wait = 0; wait < task.wait_count; wait++)
        is_ready = is_ready && all.tasks[task.waits[wait]].is_done;
      if (is_ready) {
        for (int wait = 0; wait < task.wait_count; wait++)
          task.clock.wait_until(all.tasks[task.waits[wait]].clock.now);
        task.wait_count = 0;
        counts().clock = &task.clock;
        advance(task);
        left -= task.is_done;
      }
    }
    if (!all.has_moved)
      explain(all);
  }
  Clock &top = *(counts().clock = &counts().top);
  for (const Task *task = all.tasks; task < all.tasks + all.count; task++) {
    top.now = task->clock.now > top.now ? task->clock.now : top.now;
    top.stalled += task->clock.stalled;
  }
  all.count = 0;
}

} // namespace scopc
