/* The probes that time kernels. The file that SCOPC_REPORT names gets the sizes of the matrix products among
   them, and at exit the seconds that they took, and those that their regions took. */
#define _POSIX_C_SOURCE 200809L
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int report;
static double seconds, started, whole, entered;

void scopc_wait(void);

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

__attribute__((constructor)) static void open_report(void) {
  report = open(getenv("SCOPC_REPORT"), O_WRONLY | O_APPEND | O_CREAT, 0600);
}

__attribute__((destructor)) static void write_report(void) {
  dprintf(report, "seconds %.9f %.9f\n", seconds, whole);
}

void scopc_probe_start(void) { started = now(); }

void scopc_probe_stop(void) { seconds += now() - started; }

void scopc_probe_product(long rows, long columns, long terms, long size) {
  dprintf(report, "product %ld %ld %ld %ld\n", rows, columns, terms, size);
}

int scopc_probe_enter(int line, int safe) {
  (void)line;
  scopc_wait();
  entered = now();
  return safe;
}

void scopc_probe_leave(int line) {
  (void)line;
  whole += now() - entered;
}

void scopc_probe_value(const char *name, const void *base, long first, long last, long size, int element,
                       int is_floating) {
  (void)name, (void)base, (void)first, (void)last, (void)size, (void)element, (void)is_floating;
}

void scopc_probe_event(const char *name) { (void)name; }
