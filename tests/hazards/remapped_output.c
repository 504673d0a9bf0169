/* A region fills a part of a mapping that the program then grows, and errno has a value meanwhile. */
#define _GNU_SOURCE
#define SCOPC_HUGE_PAGES 1
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

static void fill(int n, float *restrict values) {
#pragma scop
  for (int i = 0; i < n; i++)
    values[i] = (float)(i % 1000) / 3;
#pragma endscop
}

int main(void) {
  const size_t bytes = 24 << 20;
  for (int count = 2000000; count <= 6000000; count += 4000000) {
    float *values = mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = EDOM;
    fill(count, values + 5000);
    int error = errno;
    values = mremap(values, bytes, 2 * bytes, MREMAP_MAYMOVE);
    if (values == MAP_FAILED)
      return 1;
    printf("%g %d\n", values[count], error == EDOM);
    munmap(values, 2 * bytes);
  }
  return 0;
}
