/* Stands between a program and its `tanhf` and `fputs`. Each mark gets the number of threads that have called `tanhf`
   since the last one. A team inside another is fatal. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static _Atomic unsigned callers;
float __real_tanhf(float);

float __wrap_tanhf(float x) {
  unsigned own = 1u << omp_get_thread_num();
  if (omp_get_active_level() > 1)
    abort();
  if (!(callers & own))
    callers |= own;
  return __real_tanhf(x);
}

int __wrap_fputs(const char *mark, FILE *to) {
  int count = __builtin_popcount(callers);
  callers = 0;
  return fprintf(to, "%d%s", count, mark);
}
