/* The probes of `scopc verify`. At each entry to a region the process forks. The child runs the
   original code and sends its live values down a pipe; the parent runs the new code and compares.
   Each event is a line in the file that SCOPC_REPORT names. Without that this is a test bench, which
   reports to stderr, and fails if a value differs or the new code never runs. */
#define _POSIX_C_SOURCE 200809L
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SCOPC_TOLERANT
#define SCOPC_TOLERANT 0
#endif

static int report = STDERR_FILENO, is_reassociated = SCOPC_TOLERANT, has_run, has_failed;
extern void omp_set_max_active_levels(int) __attribute__((__weak__));

/* The program's own threads take turns, so that none changes what another is comparing. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pid_t child;
static FILE *channel, *requests;
static int region, is_declined;
static long launches;
static _Thread_local int is_inside, nested;

__attribute__((constructor)) static void open_report(void) {
  if (!getenv("SCOPC_REPORT"))
    return;
  report = open(getenv("SCOPC_REPORT"), O_WRONLY | O_APPEND | O_CREAT, 0600);
  is_reassociated = atoi(getenv("SCOPC_REASSOCIATED"));
}

__attribute__((destructor)) static void judge(void) {
  if (report != STDERR_FILENO)
    return;
  fflush(NULL);
  fputs(has_failed ? "FAILED\n" : has_run ? "PASSED\n" : "FAILED: the new code never ran\n", stderr);
  if (has_failed || !has_run)
    _exit(EXIT_FAILURE);
}

int scopc_probe_enter(int line, int safe) {
  int ends[2], back[2];
  /* A region that a call in another region reaches is compared as a part of that one. */
  if (safe && is_inside) {
    nested++;
    return child != 0;
  }
  if (!safe) {
    dprintf(report, "%d fallback\n", line);
    return 0;
  }
  pthread_mutex_lock(&turn);
  is_inside = 1;
  if (pipe(ends) != 0 || pipe(back) != 0 || (child = fork()) < 0) {
    perror("scopc verify");
    abort();
  }
  /* What the region's calls print is printed once. */
  if (!child) {
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    /* A team of the original's would wait for the parent's threads, which a child lacks. */
    if (omp_set_max_active_levels)
      omp_set_max_active_levels(0);
  }
  region = line;
  close(ends[child ? 1 : 0]);
  channel = child ? fdopen(ends[0], "r") : fdopen(ends[1], "w");
  close(back[child ? 0 : 1]);
  requests = child ? fdopen(back[1], "w") : fdopen(back[0], "r");
  return child != 0;
}

/* The places that the new code stores to where the model cannot name them. */
static struct place {
  const char *address, *name;
  long size;
  int element, is_floating;
} *places;
static size_t count, room;
static pthread_mutex_t places_turn = PTHREAD_MUTEX_INITIALIZER;

static int by_address(const void *first, const void *second) {
  const struct place *a = first, *b = second;
  return a->address != b->address ? (a->address > b->address) - (a->address < b->address)
                                  : (a->size > b->size) - (a->size < b->size);
}

static void drop_repeats(void) {
  size_t kept = 0;
  if (count)
    qsort(places, count, sizeof *places, by_address);
  for (size_t at = 0; at < count; at++)
    if (!kept || by_address(&places[kept - 1], &places[at]))
      places[kept++] = places[at];
  count = kept;
}

static void add_place(struct place place) {
  if (count == room) {
    drop_repeats();
    struct place *more = realloc(places, (room = 2 * count + 1024) * sizeof *places);
    if (!more)
      abort();
    places = more;
  }
  places[count++] = place;
}

/* `kind` is what __builtin_classify_type gives. Pointers are left out, since addresses may differ. */
void *scopc_probe_store(const char *name, void *address, long size, int kind) {
  enum { POINTER = 5, REAL = 8, COMPLEX = 9 };
  if (child && kind != POINTER) {
    int element = kind < POINTER && size <= 8 ? (int)size : kind == REAL ? (int)size : kind == COMPLEX ? (int)size / 2 : 1;
    pthread_mutex_lock(&places_turn);
    add_place((struct place){address, name, size, element, kind == REAL || kind == COMPLEX});
    pthread_mutex_unlock(&places_turn);
  }
  return address;
}

/* What the device's code reports. */
void scopc_probe_event(const char *name) {
  launches += strcmp(name, "launch") == 0;
  is_declined |= strcmp(name, "declined") == 0;
  if (strcmp(name, "failed") == 0)
    dprintf(report, "%d failed\n", region);
}

static long double number(const char *bytes, int size, int is_floating) {
  union {
    signed char c;
    short s;
    int i;
    long l;
    float f;
    double d;
    long double e;
  } as;
  memcpy(&as, bytes, (size_t)size);
  if (is_floating)
    return size == 4 ? as.f : size == 8 ? as.d : as.e;
  return size == 1 ? as.c : size == 2 ? as.s : size == 4 ? as.i : as.l;
}

/* C leaves the sign and payload of a NaN to the compiler, and the padding of a long double too. */
static int same(long double a, long double b) {
  return (isnan(a) && isnan(b)) || (a == b && !signbit(a) == !signbit(b));
}

/* Regrouped sums may differ by a share of the original's magnitude, or of 1 if that is larger. */
static int near(long double a, long double b, int size) {
  return isfinite(a) && fabsl(a - b) <= (size == 4 ? 1e-3 : 1e-9) * fmaxl(fabsl(a), 1);
}

void scopc_probe_value(const char *name, const void *base, long first, long last, long size, int element,
                       int is_floating) {
  const char *ours = (const char *)base + first * size;
  long bytes = (last - first + 1) * size, wrong = 0;
  if (nested)
    return;
  if (!child) {
    fwrite(ours, 1, (size_t)bytes, channel);
    return;
  }
  for (long at = 0; at < bytes; at += element) {
    char theirs[sizeof(long double)];
    if (fread(theirs, (size_t)element, 1, channel) != 1)
      return;
    long double expected = number(theirs, element, is_floating), got = number(ours + at, element, is_floating);
    if (!same(expected, got) && !(is_reassociated && is_floating && near(expected, got, element)) && !wrong++)
      dprintf(report, "%d wrong `%s` differs first at element %ld: the original gives %.21Lg, the new code %.21Lg\n",
              region, name, (first * size + at) / element, expected, got);
  }
  has_failed |= wrong != 0;
  dprintf(report, "%d compared %ld\n", region, bytes / element);
}

/* Both processes have the same addresses, so the child learns those from the parent. */
static void compare_places(void) {
  if (child) {
    drop_repeats();
    /* A child that has crashed reads no more. */
    void (*before)(int) = signal(SIGPIPE, SIG_IGN);
    if (count)
      fwrite(places, sizeof *places, count, requests);
    fflush(requests);
    signal(SIGPIPE, before);
  } else {
    fflush(channel);
    for (struct place place; fread(&place, sizeof place, 1, requests) == 1;)
      add_place(place);
  }
  fclose(requests);
  for (size_t at = 0; at < count; at++) {
    struct place place = places[at];
    scopc_probe_value(place.name, place.address, 0, 0, place.size, place.element, place.is_floating);
  }
  count = 0;
}

void scopc_probe_leave(int line) {
  int status = 0;
  if (nested) {
    nested--;
    if (child)
      dprintf(report, "%d new\n", line);
    return;
  }
  is_inside = 0;
  compare_places();
  fclose(channel);
  if (!child)
    _exit(0);
  waitpid(child, &status, 0);
  dprintf(report, "%d %s\n", line, status ? "wrong the original code crashed" : is_declined ? "fallback" : "new");
  if (launches)
    dprintf(report, "%d launches %ld\n", line, launches);
  has_failed |= status != 0;
  has_run |= !is_declined;
  launches = is_declined = 0;
  pthread_mutex_unlock(&turn);
}

/* Uniform in [1, 8): a usable divisor and subscript once it is an integer. */
double scopc_probe_random(void) {
  static unsigned long state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return 1 + 7 * (double)(state >> 40) / (1 << 24);
}
