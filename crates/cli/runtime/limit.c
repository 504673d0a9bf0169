/* Times what bounds a kernel's speed, and writes the seconds to the file that SCOPC_REPORT names.
   With -DBLAS the arguments are calls of OpenBLAS, each as ROUTINE BYTES M N K. Otherwise they are the bytes for all
   threads to read, and the bytes for them to update in place. Only the second of two rounds counts. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void *allocate(size_t bytes) {
  void *block = malloc(bytes);
  if (!block)
    exit(1);
  return block;
}

#ifdef BLAS
/* Defines the function that times one call, for the routines that start with `x`. */
#define TIMER(x, real)                                                                                          \
  void x##gemm_(char *, char *, int *, int *, int *, real *, real *, int *, real *, int *, real *, real *, int *); \
  void x##symm_(char *, char *, int *, int *, real *, real *, int *, real *, int *, real *, real *, int *);     \
  void x##syrk_(char *, char *, int *, int *, real *, real *, int *, real *, real *, int *);                    \
  void x##syr2k_(char *, char *, int *, int *, real *, real *, int *, real *, int *, real *, real *, int *);    \
  void x##trmm_(char *, char *, char *, char *, int *, int *, real *, real *, int *, real *, int *);            \
  void x##potrf_(char *, int *, real *, int *, int *);                                                          \
  void x##getrf_(int *, int *, real *, int *, int *, int *);                                                    \
                                                                                                                \
  static real *x##matrix(size_t rows, size_t columns) {                                                         \
    real *values = allocate(rows * columns * sizeof *values);                                                   \
    for (size_t at = 0; at < rows * columns; at++)                                                              \
      values[at] = at % (rows + 1) ? (real)0.5 : (real)rows;                                                    \
    return values;                                                                                              \
  }                                                                                                             \
                                                                                                                \
  static double x##_seconds(const char *routine, int m, int n, int k) {                                         \
    real *a = x##matrix(m, k), *b = x##matrix(k, n), *c = x##matrix(m, n), one = 1;                             \
    int *pivots = allocate(m * sizeof *pivots), fault = 0;                                                      \
    double start = now();                                                                                       \
    if (!strcmp(routine, "gemm"))                                                                               \
      x##gemm_("N", "N", &m, &n, &k, &one, a, &m, b, &k, &one, c, &m);                                          \
    else if (!strcmp(routine, "symm"))                                                                          \
      x##symm_("L", "U", &m, &n, &one, a, &m, b, &m, &one, c, &m);                                              \
    else if (!strcmp(routine, "syrk"))                                                                          \
      x##syrk_("U", "N", &m, &k, &one, a, &m, &one, c, &m);                                                     \
    else if (!strcmp(routine, "syr2k"))                                                                         \
      x##syr2k_("U", "N", &m, &k, &one, a, &m, b, &m, &one, c, &m);                                             \
    else if (!strcmp(routine, "trmm"))                                                                          \
      x##trmm_("L", "U", "N", "N", &m, &n, &one, a, &m, c, &m);                                                 \
    else if (!strcmp(routine, "potrf"))                                                                         \
      x##potrf_("L", &m, c, &m, &fault);                                                                        \
    else                                                                                                        \
      x##getrf_(&m, &m, c, &m, pivots, &fault);                                                                 \
    double seconds = now() - start;                                                                             \
    if (fault)                                                                                                  \
      exit(1);                                                                                                  \
    free(a), free(b), free(c), free(pivots);                                                                    \
    return seconds;                                                                                             \
  }

TIMER(s, float)
TIMER(d, double)

static double one_round(char **words) {
  double seconds = 0;
  for (; *words; words += 5)
    seconds += (atoi(words[1]) == 4 ? s_seconds : d_seconds)(words[0], atoi(words[2]), atoi(words[3]), atoi(words[4]));
  return seconds;
}
#else
static volatile unsigned long result;

static double one_round(char **words) {
  enum { STREAMS = 4 };
  long read = atol(words[0]) / (STREAMS * (long)sizeof(long)), updated = atol(words[1]) / (STREAMS * (long)sizeof(long));
  long length = read + updated + 1;
  unsigned long *data = allocate(STREAMS * length * sizeof *data), all = 0;
  for (long at = 0; at < STREAMS * length; at++)
    data[at] = at;
  double start = now();
#pragma omp parallel
  {
#pragma omp for reduction(^ : all) nowait
    for (long at = 0; at < read; at++)
      for (int stream = 0; stream < STREAMS; stream++)
        all ^= data[stream * length + at];
#pragma omp for simd nowait
    for (long at = read; at < length; at++)
      for (int stream = 0; stream < STREAMS; stream++)
        data[stream * length + at]++;
  }
  result = all ^ data[length - 1];
  double seconds = now() - start;
  free(data);
  return seconds;
}
#endif

int main(int count, char **words) {
  FILE *report = count > 1 ? fopen(getenv("SCOPC_REPORT"), "w") : NULL;
  if (!report)
    return 1;
  one_round(words + 1);
  fprintf(report, "%.0f 0\n", one_round(words + 1) * 1e9);
  return fclose(report);
}
