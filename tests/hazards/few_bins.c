/* A histogram of bytes has only the bins that its data name, and a page with no access follows them. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { COUNT = 5000000, BINS = 10 };
static unsigned char digits[COUNT];

static void count(int n, const unsigned char *data, int *counts) {
#pragma scop
  for (int i = 0; i < n; i++)
    counts[data[i]]++;
#pragma endscop
}

int main(void) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char *pages = mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED || mprotect(pages + page, page, PROT_NONE))
    return 1;
  int *counts = (int *)(void *)(pages + page) - BINS;
  for (int i = 0; i < COUNT; i++)
    digits[i] = (unsigned char)(i % 13 % BINS);
  count(COUNT, digits, counts);
  printf("%d %d\n", counts[0], counts[BINS - 1]);
  return 0;
}
