
/* The device's view of the arrays of one run of kernels. */

/* The elements from `first` on, `length` of them along each dimension, without gaps. */
typedef struct scopc_array {
  struct scopc_array *next;
  size_t size;
  int rank, use;
  long *first, *length, count;
  /* The program's element 0 and its strides in bytes, or its table of rows. */
  char *home;
  long *stride;
  int has_rows, is_home_on_device;
  /* Where kernels find it: in a buffer from the pool, or else in place. `start` counts elements. */
  struct scopc_buffer *own;
  void *handle;
  long start;
  int is_in_place;
  /* With two or three dimensions, its texture and surface use a second copy. */
  scopc_image image;
  int is_placed, is_linear_behind, is_image_behind;
  /* What has gone up and come down in pieces, laid out as on the device. */
  char *sent, *received;
} scopc_array;

typedef struct {
  scopc_array *arrays;
} scopc_run;

static inline scopc_array *scopc_new(scopc_run *run, size_t size, int rank, const long *first, const long *last) {
  scopc_array *array = (scopc_array *)scopc_zeroed(sizeof *array + 3 * (size_t)rank * sizeof(long));
  array->next = run->arrays;
  run->arrays = array;
  array->size = size;
  array->rank = rank;
  array->first = (long *)(array + 1);
  array->length = array->first + rank;
  array->stride = array->length + rank;
  array->count = 1;
  for (int dim = rank - 1; dim >= 0; dim--) {
    array->first[dim] = first[dim];
    array->length[dim] = last[dim] < first[dim] ? 1 : last[dim] - first[dim] + 1;
    array->stride[dim] = array->count * (long)size;
    if ((double)array->count * (double)array->length[dim] > 1e15)
      scopc_fail("an allocation", "an array is larger than any device");
    array->count *= array->length[dim];
  }
  return array;
}

static inline size_t scopc_bytes(const scopc_array *array) { return (size_t)array->count * array->size; }

/* The bytes before an element, on the device. */
static inline size_t scopc_offset(const scopc_array *array, const long *at) {
  long all = 0;
  for (int dim = 0; dim < array->rank; dim++)
    all = all * array->length[dim] + (at[dim] - array->first[dim]);
  return (size_t)all * array->size;
}

static inline char *scopc_at_home(const scopc_array *array, const long *at) {
  const int last = array->rank - 1;
  size_t address = (size_t)(array->has_rows ? ((char **)(void *)array->home)[at[0]] : array->home);
  for (int dim = array->has_rows ? last : 0; dim <= last; dim++)
    address += (size_t)(at[dim] * array->stride[dim]);
  return (char *)address;
}

/* Lets kernels use the program's own memory, if that is on the device and has their layout. They take the lengths
   that have a bit in `open` as arguments. */
static inline void scopc_try_in_place(scopc_array *array, unsigned long open) {
  char *const start = scopc_at_home(array, array->first);
  size_t bytes = array->size;
  for (int dim = 0; dim < array->rank; dim++) {
    const long step = array->stride[dim], row = dim ? array->stride[dim - 1] : step * array->length[dim];
    if (step <= 0 || row % step || (open >> dim & 1 ? row / step < array->length[dim] : row / step != array->length[dim]))
      return;
    bytes += (size_t)(step * (array->length[dim] - 1));
  }
  const struct scopc_buffer *kept = scopc_find(start, bytes, 0);
  if (kept && scopc_holds(kept, start, bytes) && (size_t)(start - kept->home) % array->size == 0) {
    scopc_find(start, bytes, array->use);
    array->handle = kept->handle;
    array->start = (long)((size_t)(start - kept->home) / array->size);
  } else if (!kept && scopc_is_on_device(start) && scopc_is_on_device(start + bytes - 1)) {
    array->handle = start;
  } else {
    return;
  }
  array->is_in_place = 1;
  for (int dim = 1; dim < array->rank; dim++)
    array->length[dim] = array->stride[dim - 1] / array->stride[dim];
}

/* `stride` has one for each dimension. */
static inline void scopc_bind(scopc_array *array, void *home, const long *stride, int use, unsigned long open) {
  array->home = (char *)home;
  array->use = use;
  memcpy(array->stride, stride, (size_t)array->rank * sizeof *stride);
  array->is_home_on_device = scopc_is_on_device(home) || scopc_is_on_device(scopc_at_home(array, array->first));
  if (use & SCOPC_MAY_STAY)
    scopc_try_in_place(array, open);
}

static inline void scopc_bind_rows(scopc_array *array, void *table, int use) {
  array->home = (char *)table;
  array->use = use;
  array->has_rows = 1;
}

/* For a temporary that the host lays out as the device does. */
static inline void scopc_bind_whole(scopc_array *array, void *home) { array->home = (char *)home; }

static inline void **scopc_handle(scopc_array *array) {
  if (!array->handle) {
    array->own = scopc_take(scopc_bytes(array));
    array->handle = array->own->handle;
  }
  return &array->handle;
}

/* Gives it a texture, a surface or both, unless it is beyond the device's limits. */
static inline void scopc_place(scopc_array *array, int has_texture, int has_surface) {
  const int is_flat = array->rank > 3;
  array->is_placed = scopc_create_image(&array->image, *scopc_handle(array), array->size, is_flat ? 1 : array->rank,
                                        is_flat ? &array->count : array->length, has_texture, has_surface);
}

/* Each brings up to date the copy that a kernel or a transfer is about to use. */
static inline void **scopc_linear(scopc_array *array, int writes) {
  if (array->is_linear_behind)
    scopc_copy_image(&array->image, array->handle, 0);
  array->is_linear_behind = 0;
  array->is_image_behind |= writes;
  return scopc_handle(array);
}

static inline scopc_image *scopc_as_image(scopc_array *array, int writes) {
  if (array->is_image_behind && (array->rank == 2 || array->rank == 3))
    scopc_copy_image(&array->image, array->handle, 1);
  array->is_image_behind = 0;
  array->is_linear_behind |= writes;
  return &array->image;
}

/* An `int` that is 0. A subscript from data sets it if it leaves its array, and the original code then runs instead. */
static inline scopc_array *scopc_new_flag(scopc_run *run) {
  static const long only = 0;
  static const int zero = 0;
  scopc_array *flag = scopc_new(run, sizeof zero, 1, &only, &only);
  scopc_copy(scopc_at(*scopc_handle(flag), 0), sizeof zero, scopc_at(NULL, (size_t)&zero), sizeof zero, sizeof zero, 1);
  return flag;
}

static inline int scopc_was_set(scopc_array *flag) {
  int value = 0;
  scopc_copy(scopc_at(NULL, (size_t)&value), sizeof value, scopc_at(flag->handle, 0), sizeof value, sizeof value, 1);
  scopc_finish();
  return value;
}

/* Returns `result`. On the user's stream, a run with all its arrays in place does not wait for its kernels. */
static inline int scopc_end(scopc_run *run, int result) {
  int waits = !scopc_has_stream();
  for (const scopc_array *array = run->arrays; array; array = array->next)
    waits |= !array->is_in_place;
  if (waits)
    scopc_finish();
  for (scopc_array *array; (array = run->arrays); free(array)) {
    run->arrays = array->next;
    scopc_destroy_image(&array->image);
    if (array->own)
      scopc_give(array->own);
    free(array->sent);
    free(array->received);
  }
#ifdef SCOPC_PROBED
  scopc_to_host(SCOPC_READS_ANY);
#endif
  return result;
}
