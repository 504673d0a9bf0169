/* What the host's side of a design calls. */
#define _POSIX_C_SOURCE 200809L
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PAGE = 4096 };

static void fail(const char *what) {
  perror(what);
  abort();
}

/* The last page that was found readable while the current design's arrays are moved. */
static _Thread_local uintptr_t known;

/* Zeroed memory that starts a page, as a transfer to a card needs. */
void *scopc_allocate(long bytes) {
  void *memory = NULL;
  known = 0;
  if (posix_memalign(&memory, PAGE, (size_t)bytes) != 0)
    fail("scopc: no memory for a design's arguments");
  return memset(memory, 0, (size_t)bytes);
}

/* An element that the region touches only if its data say so need not exist. The system finds that out. */
static int is_readable(const void *address) {
  int ends[2];
  if (known == (uintptr_t)address / PAGE + 1)
    return 1;
  if (pipe(ends) != 0)
    fail("scopc: pipe");
  const int can = write(ends[1], address, 1) == 1;
  close(ends[0]);
  close(ends[1]);
  known = can ? (uintptr_t)address / PAGE + 1 : known;
  return can;
}

void scopc_fetch_if_readable(void *to, const void *from, int size) {
  if (is_readable(from))
    memcpy(to, from, (size_t)size);
}

void scopc_store_if_changed(void *to, const void *from, int size) {
  if (is_readable(to) && memcmp(to, from, (size_t)size) != 0)
    memcpy(to, from, (size_t)size);
}

/* Says that the original loops run, unless that was the last thing said. */
void scopc_decline(const char *top) {
  static _Thread_local const char *last;
  if (last != top)
    fprintf(stderr, "scopc: %s is not made for these sizes, pointers or subscripts, so the original loops run\n", top);
  last = top;
}
