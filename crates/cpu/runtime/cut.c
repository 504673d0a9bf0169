
/* Chooses how scopc's loops are cut into shares for threads. */
#ifndef SCOPC_HAS_CUT
#define SCOPC_HAS_CUT
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wredundant-decls"
extern long scopc_choose_cuts(long, long, int, int, long (*)[5]);

/* What is known of one loop. A share takes whole grains, and each tile of it costs so many hundredths of a value to start. */
enum { scopc_values_at, scopc_grain_at, scopc_tile_at, scopc_overhead_at, scopc_parts_at };

/* Cuts the loops into at most so many shares. Returns the time of the largest, as a part of the whole. */
static double scopc_largest_share(long scopc_most, int scopc_count, long (*scopc_loops)[5], long *scopc_parts) {
  long scopc_values = (*scopc_loops)[scopc_values_at], scopc_grain = (*scopc_loops)[scopc_grain_at];
  long scopc_tile = (*scopc_loops)[scopc_tile_at], scopc_grains = (scopc_values - 1) / scopc_grain + 1;
  long scopc_own = scopc_grains < scopc_most ? scopc_grains : scopc_most, scopc_inner[3] = {1, 1, 1};
  double scopc_best = 0;
  /* Only the largest number of parts that leaves the inner loops as many is worth a try. */
  for (; scopc_own > 0; scopc_own = scopc_count > 1 ? scopc_most / (scopc_most / scopc_own + 1) : 0) {
    long scopc_width = scopc_own > 1 ? ((scopc_grains - 1) / scopc_own + 1) * scopc_grain : scopc_values;
    long scopc_tiles = scopc_tile ? (scopc_width - 1) / scopc_tile + 1 : 1;
    double scopc_time = (double)(100 * scopc_width + scopc_tiles * (*scopc_loops)[scopc_overhead_at]) / (double)(100 * scopc_values);
    if (scopc_count > 1)
      scopc_time *= scopc_largest_share(scopc_most / scopc_own, scopc_count - 1, scopc_loops + 1, scopc_inner);
    /* An inner cut has shorter runs through memory, so it has to win by a margin. */
    if (scopc_best <= 0 || 33 * scopc_time < 32 * scopc_best) {
      scopc_best = scopc_time;
      scopc_parts[0] = scopc_own;
      __builtin_memcpy(scopc_parts + 1, scopc_inner, (unsigned long)(scopc_count - 1) * sizeof(long));
    }
  }
  return scopc_best;
}

/* Sets the parts of up to three loops, and returns the number of shares. A thread may get so many turns. */
__attribute__((__weak__)) long scopc_choose_cuts(long scopc_team_size, long scopc_turns, int scopc_is_uneven, int scopc_count,
                                                 long (*scopc_loops)[5]) {
  long scopc_turn, scopc_shares = 1, scopc_parts[3];
  double scopc_best = 0;
  int scopc_at;
  for (scopc_turn = 1; scopc_turn <= scopc_turns; scopc_turn += 1 + scopc_turn / 6) {
    double scopc_time = scopc_largest_share(scopc_turn * scopc_team_size, scopc_count, scopc_loops, scopc_parts);
    /* In tenths of the largest share. Uneven ones average half of it, and a slow core delays the end by a part of one. */
    scopc_time *= (double)(scopc_is_uneven ? 5 * scopc_turn + 5 : 10 * scopc_turn + 1);
    if (scopc_turn == 1 || scopc_time < scopc_best)
      for (scopc_best = scopc_time, scopc_shares = 1, scopc_at = 0; scopc_at < scopc_count; scopc_at++)
        scopc_shares *= scopc_loops[scopc_at][scopc_parts_at] = scopc_parts[scopc_at];
  }
  return scopc_shares;
}
#pragma GCC diagnostic pop
#endif
