/* Counts the bytes that each simulated thread fetches from beyond its own cache while a region runs.

   gcc's -fsanitize=kernel-address makes the program call us for each load and store. Each thread has a cache of
   SCOPC_CACHE bytes that evicts what was used longest ago, and loses a line that another thread writes. Only one line in
   SAMPLE is followed. At exit, the file that SCOPC_TRAFFIC names gets the bytes of all threads, and of the busiest. */
#include <stdio.h>
#include <stdlib.h>

enum { MOST_THREADS = 256, LINE = 64, SAMPLE = 16, WAYS = 16, MOST_SETS = 512 };

int omp_get_thread_num(void), omp_get_max_threads(void);
extern int scopc_probe_is_running;

/* Each set has its newest line first. */
static unsigned long caches[MOST_SETS][MOST_THREADS][WAYS], misses[MOST_THREADS];
/* One more than the thread that has written a line, until another one fetches it. */
static struct {
  unsigned long line;
  int owner;
} written[1 << 20];
static unsigned long sets;
static int team;

__attribute__((constructor)) static void start(void) {
  sets = strtoul(getenv("SCOPC_CACHE"), NULL, 10) / (LINE * SAMPLE * WAYS);
  sets = sets < 1 ? 1 : sets > MOST_SETS ? MOST_SETS : sets;
  team = omp_get_max_threads();
}

__attribute__((noinline)) static void follow(unsigned long line, unsigned long hash, int writes) {
  int thread = omp_get_thread_num(), way = 0;
  unsigned long set = (hash >> 20) % sets, *ways = caches[set][thread], slot = hash >> 32 & 0xfffff;
  while (way < WAYS - 1 && ways[way] != line)
    way++;
  if (ways[way] != line) {
    misses[thread] += scopc_probe_is_running;
    written[slot].owner = 0;
  }
  for (; way > 0; way--)
    ways[way] = ways[way - 1];
  ways[0] = line;
  if (!writes || (written[slot].line == line && written[slot].owner == thread + 1))
    return;
  written[slot].line = line, written[slot].owner = thread + 1;
  for (int other = 0; other < team; other++)
    for (way = 0; other != thread && way < WAYS; way++)
      if (caches[set][other][way] == line)
        caches[set][other][way] = 0;
}

static inline void touch(unsigned long address, int writes) {
  unsigned long hash = address / LINE * 0x9e3779b97f4a7c15u;
  if (hash < -1UL / SAMPLE)
    follow(address / LINE, hash, writes);
}

static inline void touch_all(unsigned long address, unsigned long bytes, int writes) {
  for (unsigned long at = address & -LINE; at < address + bytes; at += LINE)
    touch(at, writes);
}

#define HOOKS(bytes)                                                                                                    \
  void __asan_load##bytes##_noabort(unsigned long address) { touch(address, 0); }                                       \
  void __asan_store##bytes##_noabort(unsigned long address) { touch(address, 1); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __asan_loadN_noabort(unsigned long address, unsigned long bytes) { touch_all(address, bytes, 0); }
void __asan_storeN_noabort(unsigned long address, unsigned long bytes) { touch_all(address, bytes, 1); }
void __asan_handle_no_return(void) {}

__attribute__((destructor)) static void write_report(void) {
  unsigned long all = 0, most = 0;
  for (int thread = 0; thread < team; thread++) {
    all += misses[thread];
    most = misses[thread] > most ? misses[thread] : most;
  }
  FILE *report = fopen(getenv("SCOPC_TRAFFIC"), "w");
  if (report) {
    fprintf(report, "%lu %lu", all * LINE * SAMPLE, most * LINE * SAMPLE);
    fclose(report);
  }
}
