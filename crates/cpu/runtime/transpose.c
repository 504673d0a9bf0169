
/* Transposes blocks for scopc's loops, with vectors. */
#ifndef SCOPC_HAS_TRANSPOSE
#define SCOPC_HAS_TRANSPOSE
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wredundant-decls"
extern void scopc_transpose_block(void *, long, const void *, long, long, long, int);

/* Elements move only within 16 bytes, which is cheap everywhere. With AVX2, a vector has two such parts, from different rows.
   SCOPC_ZIP_n gives the places that take elements of n bytes from two vectors in turn, from element k on. */
typedef int scopc_part __attribute__((__vector_size__(16), __aligned__(1), __may_alias__));
#ifdef __AVX2__
enum { scopc_row_bytes = 32 };
#define SCOPC_ZIP_4(k) k, k + 8, k + 1, k + 9, k + 4, k + 12, k + 5, k + 13
#define SCOPC_ZIP_8(k) k, k + 4, k + 2, k + 6
#else
enum { scopc_row_bytes = 16 };
#define SCOPC_ZIP_4(k) k, k + 4, k + 1, k + 5
#define SCOPC_ZIP_8(k) k, k + 2
#endif
typedef int scopc_row_4 __attribute__((__vector_size__(scopc_row_bytes), __aligned__(1), __may_alias__));
__extension__ typedef long long scopc_row_8 __attribute__((__vector_size__(scopc_row_bytes), __aligned__(1), __may_alias__));
#ifdef __clang__
#define SCOPC_ZIP(n, x, y, k) __builtin_shufflevector(x, y, SCOPC_ZIP_##n(k))
#else
#define SCOPC_ZIP(n, x, y, k) __builtin_shuffle(x, y, __extension__(scopc_row_##n){SCOPC_ZIP_##n(k)})
#endif

/* The 16 bytes at an address, and with AVX2 those so far below. */
__attribute__((__always_inline__)) static __inline__ scopc_row_4 scopc_load_row(const char *scopc_at, long scopc_below) {
  scopc_part scopc_x = *(const scopc_part *)scopc_at;
#ifndef __AVX2__
  return (void)scopc_below, scopc_x;
#elif defined __clang__
  return __builtin_shufflevector(scopc_x, *(const scopc_part *)(scopc_at + scopc_below), 0, 1, 2, 3, 4, 5, 6, 7);
#else
  return __builtin_ia32_vinsertf128_si256(__builtin_ia32_si256_si(scopc_x), *(const scopc_part *)(scopc_at + scopc_below), 1);
#endif
}

/* The columns in 16 bytes, of as many rows as a vector has elements. */
__attribute__((__always_inline__)) static __inline__ void scopc_transpose_piece(char *scopc_to, long scopc_to_pitch,
    const char *scopc_from, long scopc_from_pitch, int scopc_size) {
  scopc_row_4 scopc_a = scopc_load_row(scopc_from, 16 / scopc_size * scopc_from_pitch);
  scopc_row_4 scopc_b = scopc_load_row(scopc_from + scopc_from_pitch, 16 / scopc_size * scopc_from_pitch);
  if (scopc_size == 8) {
    *(scopc_row_8 *)scopc_to = SCOPC_ZIP(8, (scopc_row_8)scopc_a, (scopc_row_8)scopc_b, 0);
    *(scopc_row_8 *)(scopc_to + scopc_to_pitch) = SCOPC_ZIP(8, (scopc_row_8)scopc_a, (scopc_row_8)scopc_b, 1);
  } else {
    scopc_row_4 scopc_c = scopc_load_row(scopc_from + 2 * scopc_from_pitch, 4 * scopc_from_pitch);
    scopc_row_4 scopc_d = scopc_load_row(scopc_from + 3 * scopc_from_pitch, 4 * scopc_from_pitch);
    scopc_row_4 scopc_ac = SCOPC_ZIP(4, scopc_a, scopc_c, 0), scopc_bd = SCOPC_ZIP(4, scopc_b, scopc_d, 0);
    *(scopc_row_4 *)scopc_to = SCOPC_ZIP(4, scopc_ac, scopc_bd, 0);
    *(scopc_row_4 *)(scopc_to + scopc_to_pitch) = SCOPC_ZIP(4, scopc_ac, scopc_bd, 2);
    scopc_ac = SCOPC_ZIP(4, scopc_a, scopc_c, 2), scopc_bd = SCOPC_ZIP(4, scopc_b, scopc_d, 2);
    *(scopc_row_4 *)(scopc_to + 2 * scopc_to_pitch) = SCOPC_ZIP(4, scopc_ac, scopc_bd, 0);
    *(scopc_row_4 *)(scopc_to + 3 * scopc_to_pitch) = SCOPC_ZIP(4, scopc_ac, scopc_bd, 2);
  }
}

/* The last pieces overlap those before them. */
__attribute__((__always_inline__)) static __inline__ void scopc_transpose_sized(char *scopc_to, long scopc_to_pitch,
    const char *scopc_from, long scopc_from_pitch, long scopc_rows, long scopc_columns, int scopc_size) {
  long scopc_height = scopc_row_bytes / scopc_size, scopc_width = 16 / scopc_size, scopc_y, scopc_x;
  for (scopc_y = 0; scopc_y < scopc_rows; scopc_y += scopc_height) {
    long scopc_top = scopc_y + scopc_height > scopc_rows ? scopc_rows - scopc_height : scopc_y;
    long scopc_last = scopc_columns - scopc_width;
    char *scopc_target = scopc_to + scopc_top * scopc_size;
    const char *scopc_source = scopc_from + scopc_top * scopc_from_pitch;
    for (scopc_x = 0; scopc_x < scopc_last; scopc_x += scopc_width)
      scopc_transpose_piece(scopc_target + scopc_x * scopc_to_pitch, scopc_to_pitch, scopc_source + scopc_x * scopc_size,
                            scopc_from_pitch, scopc_size);
    scopc_transpose_piece(scopc_target + scopc_last * scopc_to_pitch, scopc_to_pitch, scopc_source + scopc_last * scopc_size,
                          scopc_from_pitch, scopc_size);
  }
}

/* The source has so many rows and columns, at least 8 of each, of elements of 4 or 8 bytes. The pitches are in bytes. */
__attribute__((__weak__)) void scopc_transpose_block(void *scopc_to, long scopc_to_pitch, const void *scopc_from,
    long scopc_from_pitch, long scopc_rows, long scopc_columns, int scopc_size) {
  if (scopc_size == 4)
    scopc_transpose_sized((char *)scopc_to, scopc_to_pitch, (const char *)scopc_from, scopc_from_pitch, scopc_rows, scopc_columns, 4);
  else
    scopc_transpose_sized((char *)scopc_to, scopc_to_pitch, (const char *)scopc_from, scopc_from_pitch, scopc_rows, scopc_columns, 8);
}
#pragma GCC diagnostic pop
#endif
