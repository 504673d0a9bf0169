/* Matrices of `T` that lie against a page which nothing may touch. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct { char *pages, *data; size_t length, bytes; } blocks[8];
static int block_count, is_at_end;

static void *guarded(size_t bytes) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE), room = (bytes + page - 1) / page * page;
  char *pages = mmap(NULL, room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED || mprotect(pages + page, room, PROT_READ | PROT_WRITE))
    abort();
  blocks[block_count].pages = pages;
  blocks[block_count].length = room + 2 * page;
  blocks[block_count].bytes = 0;
  return blocks[block_count++].data = pages + page + (is_at_end ? room - bytes : 0);
}

/* Its diagonal outweighs the rest of each row. The last row has no padding. */
static void *matrix(int rows, int columns, int pitch) {
  long count = rows ? (long)(rows - 1) * pitch + columns : 0;
  T *all = guarded(count * sizeof(T));
  blocks[block_count - 1].bytes = count * sizeof(T);
  for (long at = 0; at < count; at++)
    all[at] = (T)((at * 37 + block_count * 11) % 101 + 1) / 128 + (at / pitch == at % pitch ? columns : 0);
  return all;
}

static T **table(T *all, int rows, int pitch) {
  T **starts = guarded(rows * sizeof *starts);
  for (int row = 0; row < rows; row++)
    starts[row] = all + (long)row * pitch;
  return starts;
}

/* Prints a hash of the matrices, and frees them. The next ones lie against the other page. */
static void finish(void) {
  unsigned long hash = 0;
  while (block_count--) {
    for (size_t at = 0; at < blocks[block_count].bytes; at++)
      hash = hash * 1000003 + (unsigned char)blocks[block_count].data[at];
    munmap(blocks[block_count].pages, blocks[block_count].length);
  }
  printf("%lx\n", hash);
  block_count = 0;
  is_at_end = !is_at_end;
}
