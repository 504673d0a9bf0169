
/* Transfers between an array's home and its buffer. One that is in place has none. */

/* Copies `rows` runs of `bytes` between `ours` and the home, parts of which may be kept on the device. */
static inline void scopc_exchange(const scopc_array *array, int is_up, scopc_spot ours, size_t pitch, char *home,
                                  size_t stride, size_t bytes, size_t rows) {
  const size_t span = (rows - 1) * stride + bytes;
  const struct scopc_buffer *kept = scopc_find(home, span, is_up ? 0 : array->use | SCOPC_WRITES);
  if (!kept && !ours.buffer && !array->is_home_on_device && rows == 1) {
    memcpy(is_up ? (char *)ours.at : home, is_up ? home : (char *)ours.at, bytes);
  } else if (!kept || scopc_holds(kept, home, span)) {
    const scopc_spot theirs = kept ? scopc_at(kept->handle, (size_t)(home - kept->home)) : scopc_at(NULL, (size_t)home);
    scopc_copy(is_up ? ours : theirs, is_up ? pitch : stride, is_up ? theirs : ours, is_up ? stride : pitch, bytes, rows);
    if (!ours.buffer)
      scopc_finish();
  } else if (rows > 1) {
    for (size_t row = 0; row < rows; row++)
      scopc_exchange(array, is_up, scopc_at(ours.buffer, ours.at + row * pitch), bytes, home + row * stride, bytes, bytes, 1);
  } else {
    const size_t cut = (size_t)kept->home + ((size_t)home < (size_t)kept->home ? 0 : kept->bytes) - (size_t)home;
    scopc_exchange(array, is_up, ours, cut, home, cut, cut, 1);
    scopc_exchange(array, is_up, scopc_at(ours.buffer, ours.at + cut), bytes - cut, home + cut, bytes - cut, bytes - cut, 1);
  }
}

/* Moves a box in as few strided copies as its rows allow. Its dimensions before `dim` are fixed. */
static inline void scopc_move_from(const scopc_array *array, int is_up, size_t offset, char *home, const long *first,
                                   const long *last, int dim) {
  long run = (long)array->size, pitch = run;
  int inner = array->rank;
  for (; inner > dim && run == pitch && array->stride[inner - 1] == pitch; inner--) {
    run *= last[inner - 1] - first[inner - 1] + 1;
    pitch *= array->length[inner - 1];
  }
  const scopc_spot ours = scopc_at(array->handle, offset);
  if (inner == dim) {
    scopc_exchange(array, is_up, ours, (size_t)run, home, (size_t)run, (size_t)run, 1);
  } else if (inner == dim + 1 && run <= array->stride[dim] && (array->stride[dim] | pitch) < 1L << 31) {
    const size_t rows = (size_t)(last[dim] - first[dim] + 1);
    scopc_exchange(array, is_up, ours, (size_t)pitch, home, (size_t)array->stride[dim], (size_t)run, rows);
  } else {
    while (inner > dim + 1)
      pitch *= array->length[--inner];
    for (long at = 0; at <= last[dim] - first[dim]; at++)
      scopc_move_from(array, is_up, offset + (size_t)(at * pitch), home + at * array->stride[dim], first, last, dim + 1);
  }
}

static inline void scopc_move(scopc_array *array, int is_up, const long *first, const long *last) {
  if (!array->is_in_place) {
    scopc_linear(array, is_up);
    scopc_move_from(array, is_up, scopc_offset(array, first), scopc_at_home(array, first), first, last, 0);
  }
}

static inline void scopc_upload(scopc_array *array, const long *first, const long *last) { scopc_move(array, 1, first, last); }
static inline void scopc_download(scopc_array *array, const long *first, const long *last) { scopc_move(array, 0, first, last); }

/* Moves all of it to or from memory of the host with the same layout. */
static inline void scopc_move_all(scopc_array *array, int is_up, char *host) {
  const scopc_spot ours = scopc_at(*scopc_linear(array, is_up), 0), theirs = scopc_at(NULL, (size_t)host);
  const size_t bytes = scopc_bytes(array);
  scopc_copy(is_up ? ours : theirs, bytes, is_up ? theirs : ours, bytes, bytes, 1);
  if (!is_up)
    scopc_finish();
}

static inline void scopc_upload_whole(scopc_array *array) { scopc_move_all(array, 1, array->home); }
static inline void scopc_download_whole(scopc_array *array) { scopc_move_all(array, 0, array->home); }

/* Any other shape is gathered and then sent, or received and then scattered. Each piece is `count` elements of a row. */

static inline char *scopc_mirror(const scopc_array *array, char **memory) {
  return *memory ? *memory : (*memory = (char *)scopc_zeroed(scopc_bytes(array)));
}

static inline void scopc_send(scopc_array *array) {
  if (!array->is_in_place)
    scopc_move_all(array, 1, scopc_mirror(array, &array->sent));
}

static inline void scopc_receive(scopc_array *array) {
  if (!array->is_in_place)
    scopc_move_all(array, 0, scopc_mirror(array, &array->received));
}

static inline void scopc_piece(scopc_array *array, int is_up, const long *at, size_t skipped, size_t bytes) {
  char *const ours = scopc_mirror(array, is_up ? &array->sent : &array->received) + scopc_offset(array, at) + skipped;
  scopc_exchange(array, is_up, scopc_at(NULL, (size_t)ours), bytes, scopc_at_home(array, at) + skipped, bytes, bytes, 1);
}

static inline void scopc_gather(scopc_array *array, const long *at, long count) {
  if (!array->is_in_place && count > 0)
    scopc_piece(array, 1, at, 0, (size_t)count * array->size);
}

static inline void scopc_scatter(scopc_array *array, const long *at, long count) {
  if (!array->is_in_place && count > 0)
    scopc_piece(array, 0, at, 0, (size_t)count * array->size);
}

/* Finds out whether the host's memory can be read, by letting the system try. */
static inline int scopc_can_read(const void *address) {
  static int ends[2], has_pipe;
  char byte = 0;
  pthread_mutex_lock(&scopc_lock);
  if (!has_pipe && !(has_pipe = pipe(ends) == 0))
    scopc_fail("pipe", "no file descriptor is free");
  const int can = write(ends[1], address, 1) == 1 && read(ends[0], &byte, 1) == 1;
  pthread_mutex_unlock(&scopc_lock);
  return can;
}

/* For elements that the region touches only if its data say so, and that need not exist otherwise. */
static inline void scopc_gather_if_readable(scopc_array *array, const long *at, long count) {
  const size_t page = 4096, bytes = (size_t)count * array->size;
  if (array->is_in_place || count <= 0 || (array->has_rows && !scopc_can_read((char **)(void *)array->home + at[0])))
    return;
  const char *const home = scopc_at_home(array, at);
  for (size_t done = 0, part; done < bytes; done += part) {
    part = page - ((size_t)home + done) % page;
    part = part < bytes - done ? part : bytes - done;
    if (array->is_home_on_device ? scopc_is_on_device(home + done) : scopc_can_read(home + done))
      scopc_piece(array, 1, at, done, part);
  }
}

static inline void scopc_scatter_if_changed(scopc_array *array, const long *at, long count) {
  if (array->is_in_place || count <= 0)
    return;
  const size_t size = array->size, bytes = (size_t)count * size, offset = scopc_offset(array, at);
  for (size_t start = 0, end; start < bytes; start = end + size) {
    for (end = start; end < bytes && memcmp(array->sent + offset + end, array->received + offset + end, size) != 0;)
      end += size;
    if (end > start)
      scopc_piece(array, 0, at, start, end - start);
  }
}
