
/* Lets the tiles of scopc's wavefronts wait for their own predecessors.
   A thread takes the next line of tiles, and steps along it. A tile follows those of earlier lines that are beyond it in no
   direction. Each such line is finished or in the hands of a thread, so the threads' seats say all that it needs to know. */
#ifndef SCOPC_HAS_RELAY
#define SCOPC_HAS_RELAY
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wredundant-decls"
extern void scopc_relay_start(void *, long), scopc_relay_enter(void *, long, long), scopc_relay_await(void *, long);
extern long scopc_relay_take(void *);
extern void scopc_relay_leave(void *);
extern long scopc_choose_diamonds(long, long, long, long, double, double, double, long, double);
#define SCOPC_RELAY_LABEL_TEXT(prefix, name) __asm__(#prefix name)
#define SCOPC_RELAY_LABEL(prefix, name) SCOPC_RELAY_LABEL_TEXT(prefix, name)
extern int scopc_yield(void) SCOPC_RELAY_LABEL(__USER_LABEL_PREFIX__, "sched_yield");
extern int scopc_sleep(unsigned) SCOPC_RELAY_LABEL(__USER_LABEL_PREFIX__, "usleep");

/* Its four cache lines are for others to read, for its own thread, for the count of lines, and for nothing. */
struct scopc_seat {
  /* The number of its line, that line's place, and the first step that it has not finished. */
  long scopc_line, scopc_place[2], scopc_step, scopc_gap[4];
  struct scopc_seat *scopc_first;
  /* The steps before `scopc_cleared` need not wait. */
  long scopc_seats, scopc_taken, scopc_cleared, scopc_has_yielded, scopc_other_gap[3];
  long scopc_next, scopc_last_gap[15];
};

/* The lines of a seat whose thread has none, and of one that is about to say which it has. */
#define SCOPC_IDLE __LONG_MAX__
#define SCOPC_TAKING (-__LONG_MAX__)

#ifdef SCOPC_SIMULATED
extern void scopc_simulated_news(const void *), scopc_simulated_wait(const void *);
#define SCOPC_NEWS(seat) scopc_simulated_news(seat)
#define SCOPC_PAUSE(seat) scopc_simulated_wait(seat)
#else
#define SCOPC_NEWS(seat) (void)0
#ifdef __x86_64__
#define SCOPC_PAUSE(seat) __builtin_ia32_pause()
#elif defined __aarch64__
#define SCOPC_PAUSE(seat) __asm__ volatile("isb")
#else
#define SCOPC_PAUSE(seat) (void)0
#endif
#endif

/* Most tiles take less time than so many pauses. After those, the other thread probably has no core. */
#define SCOPC_PATIENCE 2000

/* The grains in a diamond's side: the divisor of `most` with which the team is done soonest. The domain has so many values across,
   so many steps in time times `lean`, and so many values along a line, whose tiles take `step` of those. */
__attribute__((__weak__)) long scopc_choose_diamonds(long scopc_team_size, long scopc_grain, long scopc_lean, long scopc_most,
                                                     double scopc_across, double scopc_height, double scopc_along, long scopc_step,
                                                     double scopc_cycles) {
  enum { scopc_cycles_per_line = 50000 };
  long scopc_grains, scopc_chosen = scopc_most;
  double scopc_best = 0;
  for (scopc_grains = scopc_most; scopc_grains > 0; scopc_grains--) {
    double scopc_side = (double)(scopc_grains * scopc_grain);
    double scopc_waves = 1 + scopc_height / scopc_side;
    double scopc_lines = 2 * scopc_across > scopc_side ? (1 + 2 * scopc_across / scopc_side) / 2 : 1;
    /* A line can start when those below it are one tile ahead, so several waves run together. */
    double scopc_depth = scopc_step ? 1 + scopc_along / ((double)scopc_step + scopc_side / 2) : 1;
    double scopc_ready = scopc_lines * scopc_waves * scopc_depth / (scopc_waves + scopc_depth - 1);
    /* A small diamond fetches its rows for fewer steps. */
    double scopc_work = scopc_cycles * (1 + (double)(2 * scopc_lean) / scopc_side) + scopc_cycles_per_line * scopc_lines * scopc_waves;
    double scopc_shared = scopc_work / (double)scopc_team_size, scopc_chain = scopc_work / scopc_ready;
    double scopc_square = scopc_shared * scopc_shared + scopc_chain * scopc_chain;
    if (scopc_most % scopc_grains == 0 && (scopc_grains == scopc_most || (scopc_team_size > 1 && scopc_square < scopc_best)))
      scopc_best = scopc_square, scopc_chosen = scopc_grains;
  }
  return scopc_chosen;
}

__attribute__((__weak__)) void scopc_relay_start(void *scopc_all, long scopc_count) {
  struct scopc_seat *scopc_first = (struct scopc_seat *)scopc_all, *scopc_own;
  scopc_first->scopc_next = 0;
  for (scopc_own = scopc_first; scopc_own < scopc_first + scopc_count; scopc_own++) {
    scopc_own->scopc_line = SCOPC_IDLE;
    scopc_own->scopc_first = scopc_first;
    scopc_own->scopc_seats = scopc_count;
    scopc_own->scopc_has_yielded = 0;
  }
}

__attribute__((__weak__)) long scopc_relay_take(void *scopc_mine) {
  struct scopc_seat *scopc_own = (struct scopc_seat *)scopc_mine;
  __atomic_store_n(&scopc_own->scopc_line, SCOPC_TAKING, __ATOMIC_RELEASE);
  return scopc_own->scopc_taken = __atomic_fetch_add(&scopc_own->scopc_first->scopc_next, 1, __ATOMIC_ACQ_REL);
}

__attribute__((__weak__)) void scopc_relay_enter(void *scopc_mine, long scopc_row, long scopc_column) {
  struct scopc_seat *scopc_own = (struct scopc_seat *)scopc_mine;
  scopc_own->scopc_cleared = -__LONG_MAX__;
  __atomic_store_n(&scopc_own->scopc_place[0], scopc_row, __ATOMIC_RELEASE);
  __atomic_store_n(&scopc_own->scopc_place[1], scopc_column, __ATOMIC_RELEASE);
  __atomic_store_n(&scopc_own->scopc_step, -__LONG_MAX__, __ATOMIC_RELEASE);
  __atomic_store_n(&scopc_own->scopc_line, scopc_own->scopc_taken, __ATOMIC_RELEASE);
}

/* The first step of our line that has to wait for the other seat. If that moves on meanwhile, any answer is safe. */
static long scopc_held_at(struct scopc_seat *scopc_own, struct scopc_seat *scopc_other) {
  long scopc_line = __atomic_load_n(&scopc_other->scopc_line, __ATOMIC_ACQUIRE);
  if (scopc_line == SCOPC_TAKING)
    return -__LONG_MAX__;
  if (scopc_line >= scopc_own->scopc_taken ||
      __atomic_load_n(&scopc_other->scopc_place[0], __ATOMIC_ACQUIRE) > scopc_own->scopc_place[0] ||
      __atomic_load_n(&scopc_other->scopc_place[1], __ATOMIC_ACQUIRE) > scopc_own->scopc_place[1])
    return __LONG_MAX__;
  return __atomic_load_n(&scopc_other->scopc_step, __ATOMIC_ACQUIRE);
}

__attribute__((__weak__)) void scopc_relay_await(void *scopc_mine, long scopc_step) {
  struct scopc_seat *scopc_own = (struct scopc_seat *)scopc_mine, *scopc_other = scopc_own->scopc_first;
  /* The parts of a tile have one step. Others read this cache line. */
  if (scopc_step == scopc_own->scopc_step)
    return;
  SCOPC_NEWS(scopc_own);
  __atomic_store_n(&scopc_own->scopc_step, scopc_step, __ATOMIC_RELEASE);
  if (scopc_step < scopc_own->scopc_cleared)
    return;
  for (scopc_own->scopc_cleared = __LONG_MAX__; scopc_other < scopc_own->scopc_first + scopc_own->scopc_seats; scopc_other++) {
    long scopc_held, scopc_polls;
    for (scopc_polls = 0; (scopc_held = scopc_held_at(scopc_own, scopc_other)) <= scopc_step; scopc_polls++)
      if (scopc_polls < SCOPC_PATIENCE)
        SCOPC_PAUSE(scopc_other);
      else
        scopc_own->scopc_has_yielded = 1, scopc_yield();
    if (scopc_held < scopc_own->scopc_cleared)
      scopc_own->scopc_cleared = scopc_held;
  }
}

__attribute__((__weak__)) void scopc_relay_leave(void *scopc_mine) {
  struct scopc_seat *scopc_own = (struct scopc_seat *)scopc_mine;
  /* A line with no tiles has not been announced, and takes no time. */
  if (scopc_own->scopc_line != SCOPC_TAKING)
    SCOPC_NEWS(scopc_own);
  __atomic_store_n(&scopc_own->scopc_line, SCOPC_IDLE, __ATOMIC_RELEASE);
  /* With more threads than cores, each line would cost a switch. Those that step aside now let the others run on. */
  if (scopc_own->scopc_has_yielded)
    scopc_own->scopc_has_yielded = 0, scopc_sleep(100);
}
#pragma GCC diagnostic pop
#endif
