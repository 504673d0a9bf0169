/* The probes of `scopc bench`. At exit, the file that SCOPC_REPORT names gets the seconds spent in
   regions and a hash of their live values. */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double seconds;
static unsigned long hash = 0xcbf29ce484222325u;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double started;

int scopc_probe_is_running;

/* The program has it only if it has threads. */
extern void GOMP_parallel(void (*)(void *), void *, unsigned, unsigned) __attribute__((weak));

static void idle(void *unused) { (void)unused; }

void scopc_probe_start(void) {
  if (!started && GOMP_parallel && getenv("SCOPC_WARM"))
    GOMP_parallel(idle, NULL, 0, 0);
  scopc_probe_is_running = 1;
  started = now();
}

void scopc_probe_stop(void) {
  seconds += now() - started;
  scopc_probe_is_running = 0;
}

void scopc_probe_value(const char *name, const void *base, long first, long last, long size, int element,
                       int is_floating) {
  (void)name;
  for (long at = first * size; at < (last + 1) * size; at += element) {
    union {
      unsigned long bits;
      float f;
      double d;
      long double e;
    } as = {0};
    memcpy(&as, (const char *)base + at, (size_t)element);
    if (is_floating) {
      double value = element == 4 ? as.f : element == 8 ? as.d : (double)as.e;
      as.d = isnan(value) ? NAN : value;
    }
    hash = (hash ^ as.bits) * 0x9e3779b97f4a7c15u;
    hash ^= hash >> 32;
  }
}

extern int main(int, char **);

/* With SCOPC_REHEARSE, the program first runs once off the clock, as `limit.c` does. */
__attribute__((constructor)) static void rehearse(void) {
  static char name[] = "kernel", *words[] = {name, NULL};
  if (getenv("SCOPC_REHEARSE")) {
    main(1, words);
    seconds = 0;
  }
}

__attribute__((destructor)) static void write_report(void) {
  FILE *report = fopen(getenv("SCOPC_REPORT"), "w");
  if (report) {
    fprintf(report, "%.0f %lx\n", seconds * 1e9, hash);
    fclose(report);
  }
}
