
/* Transposes blocks for scopc's loops, with vectors. */
#ifndef SCOPC_HAS_TRANSPOSE
#define SCOPC_HAS_TRANSPOSE
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wredundant-decls"
extern void scopc_transpose_block(void *, long, const void *, long, long, long, int);

/* Only AVX-512 can mix two wider vectors in one instruction. SCOPC_ZIP_n takes elements of n bytes from each in turn. */
#ifdef __AVX512F__
enum { scopc_words = 16 };
#define SCOPC_ZIP_4(k) \
  k, k + 16, k + 1, k + 17, k + 2, k + 18, k + 3, k + 19, k + 4, k + 20, k + 5, k + 21, k + 6, k + 22, k + 7, k + 23
#define SCOPC_ZIP_8(k) \
  k, k + 1, k + 16, k + 17, k + 2, k + 3, k + 18, k + 19, k + 4, k + 5, k + 20, k + 21, k + 6, k + 7, k + 22, k + 23
#else
enum { scopc_words = 4 };
#define SCOPC_ZIP_4(k) k, k + 4, k + 1, k + 5
#define SCOPC_ZIP_8(k) k, k + 1, k + 4, k + 5
#endif
typedef int scopc_row __attribute__((__vector_size__(4 * scopc_words), __aligned__(1), __may_alias__));
#ifdef __clang__
#define SCOPC_MIX(x, y, places) __builtin_shufflevector(x, y, places)
#else
#define SCOPC_MIX(x, y, places) __builtin_shuffle(x, y, __extension__(scopc_row){places})
#endif

/* One square, whose rows are vectors. Each round zips the upper half with the lower. */
__attribute__((__always_inline__)) static __inline__ void scopc_transpose_square(char *scopc_to, long scopc_to_pitch,
    const char *scopc_from, long scopc_from_pitch, int scopc_size) {
  scopc_row scopc_old[scopc_words], scopc_new[scopc_words];
  int scopc_side = 4 * scopc_words / scopc_size, scopc_at, scopc_round;
#pragma GCC unroll 16
  for (scopc_at = 0; scopc_at < scopc_side; scopc_at++)
    scopc_old[scopc_at] = *(const scopc_row *)(scopc_from + scopc_at * scopc_from_pitch);
#pragma GCC unroll 4
  for (scopc_round = __builtin_ctz((unsigned)scopc_side); scopc_round > 0; scopc_round--) {
#pragma GCC unroll 8
    for (scopc_at = 0; scopc_at < scopc_side / 2; scopc_at++) {
      scopc_row scopc_x = scopc_old[scopc_at], scopc_y = scopc_old[scopc_at + scopc_side / 2];
      scopc_new[2 * scopc_at] =
          scopc_size == 4 ? SCOPC_MIX(scopc_x, scopc_y, SCOPC_ZIP_4(0)) : SCOPC_MIX(scopc_x, scopc_y, SCOPC_ZIP_8(0));
      scopc_new[2 * scopc_at + 1] = scopc_size == 4 ? SCOPC_MIX(scopc_x, scopc_y, SCOPC_ZIP_4(scopc_words / 2))
                                                    : SCOPC_MIX(scopc_x, scopc_y, SCOPC_ZIP_8(scopc_words / 2));
    }
#pragma GCC unroll 16
    for (scopc_at = 0; scopc_at < scopc_side; scopc_at++)
      scopc_old[scopc_at] = scopc_new[scopc_at];
  }
#pragma GCC unroll 16
  for (scopc_at = 0; scopc_at < scopc_side; scopc_at++)
    *(scopc_row *)(scopc_to + scopc_at * scopc_to_pitch) = scopc_old[scopc_at];
}

__attribute__((__always_inline__)) static __inline__ void scopc_transpose_sized(char *scopc_to, long scopc_to_pitch,
    const char *scopc_from, long scopc_from_pitch, long scopc_rows, long scopc_columns, int scopc_size) {
  long scopc_side = 4 * scopc_words / scopc_size, scopc_y, scopc_x;
  if (scopc_rows < scopc_side || scopc_columns < scopc_side) {
    for (scopc_y = 0; scopc_y < scopc_rows; scopc_y++)
      for (scopc_x = 0; scopc_x < scopc_columns; scopc_x++)
        __builtin_memcpy(scopc_to + scopc_x * scopc_to_pitch + scopc_y * scopc_size,
                         scopc_from + scopc_y * scopc_from_pitch + scopc_x * scopc_size, (unsigned long)scopc_size);
    return;
  }
  /* The last squares overlap those before them. */
  for (scopc_y = 0; scopc_y < scopc_rows; scopc_y += scopc_side)
    for (scopc_x = 0; scopc_x < scopc_columns; scopc_x += scopc_side) {
      long scopc_top = scopc_y + scopc_side > scopc_rows ? scopc_rows - scopc_side : scopc_y;
      long scopc_left = scopc_x + scopc_side > scopc_columns ? scopc_columns - scopc_side : scopc_x;
      scopc_transpose_square(scopc_to + scopc_left * scopc_to_pitch + scopc_top * scopc_size, scopc_to_pitch,
                             scopc_from + scopc_top * scopc_from_pitch + scopc_left * scopc_size, scopc_from_pitch, scopc_size);
    }
}

/* The source has so many rows and columns, of elements of 4 or 8 bytes. The pitches are in bytes. */
__attribute__((__weak__)) void scopc_transpose_block(void *scopc_to, long scopc_to_pitch, const void *scopc_from,
    long scopc_from_pitch, long scopc_rows, long scopc_columns, int scopc_size) {
  if (scopc_size == 4)
    scopc_transpose_sized((char *)scopc_to, scopc_to_pitch, (const char *)scopc_from, scopc_from_pitch, scopc_rows, scopc_columns, 4);
  else
    scopc_transpose_sized((char *)scopc_to, scopc_to_pitch, (const char *)scopc_from, scopc_from_pitch, scopc_rows, scopc_columns, 8);
}
#pragma GCC diagnostic pop
#endif
