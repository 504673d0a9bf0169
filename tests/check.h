/* Inputs and output hashes for the test programs. */
#include <stddef.h>
#include <stdio.h>

/* Fills an array of `type` with the numbers 1 to 97, scattered, times `scale`. */
#define FILL(type, array, scale)                              \
  for (size_t at = 0; at < sizeof(array) / sizeof(type); at++) \
  ((type *)(array))[at] = (type)(((at * 37 + sizeof(array)) % 97 + 1) * (scale))

#define SHOW(object) show(#object, &(object), sizeof(object))

static inline void show(const char *name, const void *data, size_t bytes) {
  unsigned long hash = 5381;
  for (size_t at = 0; at < bytes; at++)
    hash = hash * 1000003 + ((const unsigned char *)data)[at];
  printf("%s %lx\n", name, hash);
}
