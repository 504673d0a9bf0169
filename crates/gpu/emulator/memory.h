
/* The device's memory: allocations, and copies to and from them. */

/* New memory holds this byte, which makes a NaN of any floating type. */
enum { POISON = 0xff };

/* Allocations are this far apart, so that an access beyond one is not taken for an access to the next. */
enum { MARGIN = 1 << 18, ALIGNMENT = 512 };

struct scopc_allocation {
  struct scopc_allocation *next;
  char *block, *data;
  size_t bytes;
  /* One for each element. All accesses to an allocation have the size of the first. */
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
  if (!one->histories) {
    one->element = size;
    one->histories = zeroed(one->bytes / size, sizeof *one->histories);
  }
  if (offset % size != 0)
    stop("an access to the device's memory is not aligned");
  return &one->histories[offset / one->element];
}

cudaError_t cudaMalloc(void **pointer, size_t bytes) { return *pointer = allocate(bytes)->data, cudaSuccess; }

cudaError_t cudaFree(void *pointer) {
  struct scopc_allocation *found = find(pointer, 0);
  release(found && found->data == pointer ? found : NULL);
  return cudaSuccess;
}

static void expect(const void *address, size_t bytes, int is_on_device) {
  if (is_on_device ? !find(address, bytes) : find(address, 1) != NULL)
    stop("a copy of %zu bytes is out of range, or goes the wrong way", bytes);
}

cudaError_t cudaMemset(void *pointer, int byte, size_t bytes) {
  expect(pointer, bytes, 1);
  memset(pointer, byte, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  expect(to, bytes, kind != cudaMemcpyDeviceToHost);
  expect(from, bytes, kind != cudaMemcpyHostToDevice);
  memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t bytes, size_t rows,
                         cudaMemcpyKind kind) {
  if (bytes > to_pitch || bytes > from_pitch)
    stop("the rows of a copy are longer than their pitch");
  for (size_t row = 0; row < rows; row++)
    cudaMemcpy((char *)to + row * to_pitch, (const char *)from + row * from_pitch, bytes, kind);
  return cudaSuccess;
}

__attribute__((destructor)) static void find_leaks(void) {
  if (allocations)
    stop("%zu bytes on the device are never freed", allocations->bytes);
}
