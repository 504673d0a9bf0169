
/* The device's memory: allocations, and copies to and from them. */

/* New memory holds this byte, which makes a NaN of any floating type. */
enum { POISON = 0xff };

/* Allocations are this far apart, so that an access beyond one is not taken for an access to the next. */
enum { MARGIN = 1 << 18, ALIGNMENT = 512 };

struct scopc_allocation {
  struct scopc_allocation *next;
  char *block, *data;
  size_t bytes;
  /* One for each element, which is the smallest access so far. */
  struct history *histories;
  size_t element;
  /* For a CUDA array, which no pointer reaches. */
  int rank, allows_surface;
  cudaExtent extent;
  /* The texture and surface objects that use it. */
  int objects;
};

static struct scopc_allocation *allocations;

static struct scopc_allocation *allocate(size_t bytes) {
  struct scopc_allocation *made = zeroed(1, sizeof *made);
  made->block = malloc(bytes + MARGIN);
  if (!made->block)
    stop("out of memory");
  made->data = memset(made->block + -(uintptr_t)made->block % ALIGNMENT, POISON, bytes);
  made->bytes = bytes;
  pthread_mutex_lock(&device_lock);
  made->next = allocations;
  allocations = made;
  pthread_mutex_unlock(&device_lock);
  return made;
}

static void release(struct scopc_allocation *gone) {
  pthread_mutex_lock(&device_lock);
  struct scopc_allocation **link = &allocations;
  while (*link && *link != gone)
    link = &(*link)->next;
  if (!*link || gone->objects)
    stop("memory is freed that is not allocated, or that a texture or surface still uses");
  *link = gone->next;
  pthread_mutex_unlock(&device_lock);
  free(gone->histories);
  free(gone->block);
  free(gone);
}

/* The allocation that holds all of these bytes, if there is one. The caller has the lock. */
static struct scopc_allocation *holder(const void *address, size_t bytes) {
  struct scopc_allocation *one = allocations;
  while (one && (one->rank || bytes > one->bytes || (uintptr_t)address - (uintptr_t)one->data > one->bytes - bytes))
    one = one->next;
  return one;
}

static struct scopc_allocation *find(const void *address, size_t bytes) {
  pthread_mutex_lock(&device_lock);
  struct scopc_allocation *found = holder(address, bytes);
  pthread_mutex_unlock(&device_lock);
  return found;
}

static struct history *history_of(struct scopc_allocation *one, size_t offset, size_t size) {
  if (!one->histories || size < one->element) {
    struct history *finer = zeroed(one->bytes / size, sizeof *finer);
    for (size_t at = 0; one->histories && at < one->bytes / size; at++)
      finer[at] = one->histories[at * size / one->element];
    free(one->histories);
    one->histories = finer;
    one->element = size;
  }
  return &one->histories[offset / one->element];
}

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
  if (getenv("SCOPC_EMULATOR_TRACE"))
    fprintf(stderr, "scopc emulator: allocation of %zu bytes\n", bytes);
  return *pointer = allocate(bytes)->data, cudaSuccess;
}

cudaError_t cudaFree(void *pointer) {
  struct scopc_allocation *found = find(pointer, 0);
  release(found && found->data == pointer ? found : NULL);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer) {
  return attributes->type = find(pointer, 1) ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered, cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *kernel) {
  (void)attributes, (void)kernel;
  return getenv("SCOPC_EMULATOR_ABSENT") ? cudaErrorNoDevice : cudaSuccess;
}

static void expect(const void *address, size_t bytes, int is_on_device) {
  if (is_on_device ? !find(address, bytes) : find(address, 1) != NULL)
    stop("a copy of %zu bytes is out of range, or goes the wrong way", bytes);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  const int is_known = kind != cudaMemcpyDefault;
  const int is_from_device = is_known ? kind != cudaMemcpyHostToDevice : find(from, 1) != NULL;
  /* scopc leaves no copy within the host to CUDA. */
  expect(to, bytes, is_known ? kind != cudaMemcpyDeviceToHost : !is_from_device || find(to, 1));
  expect(from, bytes, is_from_device);
  memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t bytes, size_t rows,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  (void)stream;
  if (bytes > to_pitch || bytes > from_pitch)
    stop("the rows of a copy are longer than their pitch");
  if (getenv("SCOPC_EMULATOR_TRACE"))
    fprintf(stderr, "scopc emulator: copy of %zu bytes\n", bytes * rows);
  for (size_t row = 0; row < rows; row++)
    cudaMemcpy((char *)to + row * to_pitch, (const char *)from + row * from_pitch, bytes, kind);
  return cudaSuccess;
}

__attribute__((destructor)) static void find_leaks(void) {
  if (allocations)
    stop("%zu bytes on the device are never freed", allocations->bytes);
}
