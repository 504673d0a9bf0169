
/* The device's memory: a pool of buffers, and the arrays that the program keeps there. */

struct scopc_buffer {
  struct scopc_buffer *next;
  void *handle;
  size_t bytes;
  /* For a kept array: its home, which of its copies is behind, and whether kernels have written integers to it. */
  char *home;
  int is_host_behind, is_device_behind, has_integers;
};

SCOPC_ONE struct scopc_buffer *scopc_idle, *scopc_kept;
SCOPC_ONE int scopc_has_pool;

/* Frees the idle buffers after the newest `most`. The caller has the lock. */
static inline void scopc_trim(int most) {
  struct scopc_buffer **link = &scopc_idle;
  while (*link && most-- > 0)
    link = &(*link)->next;
  for (struct scopc_buffer *gone; (gone = *link); free(gone)) {
    *link = gone->next;
    scopc_free(gone->handle);
  }
}

static inline void scopc_drain(void) {
  /* A failed call ends the program with the lock taken. */
  if (pthread_mutex_trylock(&scopc_lock) == 0) {
    scopc_trim(0);
    pthread_mutex_unlock(&scopc_lock);
  }
}

static inline struct scopc_buffer *scopc_take(size_t bytes) {
  pthread_mutex_lock(&scopc_lock);
  struct scopc_buffer **link = &scopc_idle;
  while (*link && (*link)->bytes != bytes)
    link = &(*link)->next;
  struct scopc_buffer *found = *link;
  if (found) {
    *link = found->next;
  } else {
    found = (struct scopc_buffer *)scopc_zeroed(sizeof *found);
    found->bytes = bytes;
    if (!(found->handle = scopc_allocate(bytes)) && (scopc_trim(0), !(found->handle = scopc_allocate(bytes))))
      scopc_fail("an allocation", "the device is out of memory");
    if (SCOPC_FREES_AT_EXIT && !scopc_has_pool)
      scopc_has_pool = atexit(scopc_drain) == 0;
  }
  pthread_mutex_unlock(&scopc_lock);
  return found;
}

/* No work on the device may still use it. */
static inline void scopc_give(struct scopc_buffer *buffer) {
  enum { most_idle = 64 };
  pthread_mutex_lock(&scopc_lock);
  buffer->next = scopc_idle;
  scopc_idle = buffer;
  scopc_trim(most_idle);
  pthread_mutex_unlock(&scopc_lock);
}

/* Brings one copy of a kept array up to date. The caller has the lock. */
static inline void scopc_refresh(struct scopc_buffer *kept, int is_up) {
  const scopc_spot host = scopc_at(NULL, (size_t)kept->home), device = scopc_at(kept->handle, 0);
  int *is_behind = is_up ? &kept->is_device_behind : &kept->is_host_behind;
  if (*is_behind) {
    scopc_copy(is_up ? device : host, kept->bytes, is_up ? host : device, kept->bytes, kept->bytes, 1);
    scopc_finish();
  }
  *is_behind = 0;
}

/* A kept array that has some of these bytes. The caller has the lock. */
static inline struct scopc_buffer *scopc_overlapping(const char *start, size_t bytes) {
  struct scopc_buffer *kept = scopc_kept;
  while (kept && ((size_t)start >= (size_t)kept->home + kept->bytes || (size_t)kept->home >= (size_t)start + bytes))
    kept = kept->next;
  return kept;
}

static inline int scopc_holds(const struct scopc_buffer *kept, const char *start, size_t bytes) {
  return bytes <= kept->bytes && (size_t)start - (size_t)kept->home <= kept->bytes - bytes;
}

/* What kernels do with an array. */
enum { SCOPC_WRITES = 1, SCOPC_HAS_INTEGERS = 2, SCOPC_MAY_STAY = 4 };

/* Finds a kept array with some of these bytes. If it has all, its copy on the device is then ready for `use`. */
static inline struct scopc_buffer *scopc_find(const char *start, size_t bytes, int use) {
  pthread_mutex_lock(&scopc_lock);
  struct scopc_buffer *kept = scopc_overlapping(start, bytes);
  if (kept && scopc_holds(kept, start, bytes)) {
    scopc_refresh(kept, 1);
    kept->is_host_behind |= use & SCOPC_WRITES;
    kept->has_integers |= use & SCOPC_WRITES && use & SCOPC_HAS_INTEGERS;
  }
  pthread_mutex_unlock(&scopc_lock);
  return kept;
}

/* What the host is about to do with kept arrays. */
enum { SCOPC_READS_INTEGERS, SCOPC_READS_ANY, SCOPC_WRITES_ANY };

SCOPC_EXPORT SCOPC_ONE void scopc_to_host(int use) {
  pthread_mutex_lock(&scopc_lock);
  for (struct scopc_buffer *kept = scopc_kept; kept; kept = kept->next) {
    if (use != SCOPC_READS_INTEGERS || kept->has_integers)
      scopc_refresh(kept, 0);
    kept->is_device_behind |= use == SCOPC_WRITES_ANY;
  }
  pthread_mutex_unlock(&scopc_lock);
}

/* The functions for the user's own code. Each does nothing where there is no device, or no such kept array. */

SCOPC_EXPORT SCOPC_ONE void scopc_keep(void *array, size_t bytes) {
  if (!bytes || !scopc_has_device())
    return;
  struct scopc_buffer *kept = scopc_take(bytes);
  pthread_mutex_lock(&scopc_lock);
  if (scopc_overlapping((char *)array, bytes))
    scopc_fail("scopc_keep", "some of this array is kept already");
  kept->home = (char *)array;
  kept->is_host_behind = kept->has_integers = 0;
  kept->is_device_behind = 1;
  kept->next = scopc_kept;
  scopc_kept = kept;
  pthread_mutex_unlock(&scopc_lock);
}

SCOPC_EXPORT SCOPC_ONE void scopc_fetch(void *array) {
  pthread_mutex_lock(&scopc_lock);
  struct scopc_buffer *kept = scopc_overlapping((char *)array, 1);
  if (kept)
    scopc_refresh(kept, 0);
  pthread_mutex_unlock(&scopc_lock);
}

SCOPC_EXPORT SCOPC_ONE void scopc_changed(void *array) {
  pthread_mutex_lock(&scopc_lock);
  struct scopc_buffer *kept = scopc_overlapping((char *)array, 1);
  if (kept)
    kept->is_host_behind = 0, kept->is_device_behind = 1;
  pthread_mutex_unlock(&scopc_lock);
}

SCOPC_EXPORT SCOPC_ONE void scopc_release(void *array) {
  scopc_fetch(array);
  pthread_mutex_lock(&scopc_lock);
  struct scopc_buffer *kept = scopc_overlapping((char *)array, 1), **link = &scopc_kept;
  while (*link != kept)
    link = &(*link)->next;
  *link = kept ? kept->next : NULL;
  pthread_mutex_unlock(&scopc_lock);
  if (kept) {
    scopc_finish();
    scopc_give(kept);
  }
}
