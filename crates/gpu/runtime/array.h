
/* The device's copies of arrays, and their transfers. */
namespace scopc {

/* Finds out whether memory can be read, by letting the system try. */
class Prober {
  static const unsigned long page_size = 4096;
  int ends[2] = {-1, -1};
  unsigned long known[2] = {1, 1};

public:
  Prober() = default;
  Prober(const Prober &) = delete;
  Prober &operator=(const Prober &) = delete;

  ~Prober() {
    for (const int end : ends)
      if (end >= 0)
        close(end);
  }

  bool can_read(const void *address) {
    const unsigned long page = (unsigned long)address & -page_size;
    if (page == known[0] || page == known[1])
      return true;
    if (ends[0] < 0 && pipe(ends) != 0)
      fail("pipe", "no file descriptor is free");
    char byte = 0;
    if (write(ends[1], address, 1) != 1 || read(ends[0], &byte, 1) != 1)
      return false;
    known[1] = known[0];
    known[0] = page;
    return true;
  }
};

/* The elements from `first` on, `length` of them along each dimension, without gaps. */
template <class T, int Rank> class Array {
  using Subscripts = const long (&)[Rank];
  static const int texture_rank = Rank > 3 ? 1 : Rank;

public:
  long first[Rank], length[Rank];
  /* Whether kernels can have its texture and its surface. */
  bool is_placed = false;

private:
  long count;
  Buffer<T> buffer;
  Image image;
  Prober prober;
  /* The host's element 0 and its strides in bytes, or its table of rows. */
  char *host = nullptr;
  long stride[Rank] = {};
  bool has_rows = false;
  /* The elements that went up and came down one by one, laid out as on the device. */
  T *sent = nullptr, *received = nullptr;

  long measure(Subscripts firsts, Subscripts lasts) {
    long all = 1;
    for (int dim = 0; dim < Rank; dim++) {
      first[dim] = firsts[dim];
      length[dim] = lasts[dim] < firsts[dim] ? 1 : lasts[dim] - firsts[dim] + 1;
      if ((double)all * (double)length[dim] > 1e15)
        fail("cudaMalloc", "an array is larger than any device");
      all *= length[dim];
    }
    return all;
  }

  size_t bytes() const { return (size_t)count * sizeof(T); }

  long offset(Subscripts at) const {
    long all = 0;
    for (int dim = 0; dim < Rank; dim++)
      all = all * length[dim] + (at[dim] - first[dim]);
    return all;
  }

  T *at_home(Subscripts at) const {
    if (has_rows)
      return ((T **)host)[at[0]] + at[Rank - 1];
    long all = 0;
    for (int dim = 0; dim < Rank; dim++)
      all += at[dim] * stride[dim];
    return (T *)(host + all);
  }

  T *mirror(T *&memory) const {
    if (!memory)
      memory = (T *)calloc((size_t)count, sizeof(T));
    if (!memory)
      fail("calloc", "the host is out of memory");
    return memory;
  }

  /* Moves a box of `sides` in as few calls as its rows allow. Dimensions before `dim` are fixed. */
  void move(bool is_up, char *device, char *home, const long *sides, int dim) const {
    long run = sizeof(T), pitch = sizeof(T);
    int inner = Rank;
    for (; inner > dim && run == pitch && stride[inner - 1] == pitch; inner--) {
      run *= sides[inner - 1];
      pitch *= length[inner - 1];
    }
    const cudaMemcpyKind kind = is_up ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    char *to = is_up ? device : home, *from = is_up ? home : device;
    if (inner == dim) {
      SCOPC_CHECK(cudaMemcpy(to, from, (size_t)run, kind));
    } else if (inner == dim + 1 && run <= stride[dim] && (stride[dim] | pitch) < 1L << 31) {
      const size_t ours = (size_t)pitch, theirs = (size_t)stride[dim], rows = (size_t)sides[dim];
      SCOPC_CHECK(cudaMemcpy2D(to, is_up ? ours : theirs, from, is_up ? theirs : ours, (size_t)run, rows, kind));
    } else {
      while (inner > dim + 1)
        pitch *= length[--inner];
      for (long at = 0; at < sides[dim]; at++)
        move(is_up, device + at * pitch, home + at * stride[dim], sides, dim + 1);
    }
  }

  void move(bool is_up, Subscripts firsts, Subscripts lasts) {
    long sides[Rank];
    for (int dim = 0; dim < Rank; dim++)
      sides[dim] = lasts[dim] - firsts[dim] + 1;
    image.use_linear(is_up);
    move(is_up, (char *)(buffer.data + offset(firsts)), (char *)at_home(firsts), sides, 0);
  }

public:
  Array(Subscripts firsts, Subscripts lasts) : count(measure(firsts, lasts)), buffer(count) {}
  Array(const Array &) = delete;
  Array &operator=(const Array &) = delete;

  ~Array() {
    free(sent);
    free(received);
  }

  template <class... Strides> void bind(void *address, Strides... strides) {
    const long all[Rank] = {strides..., (long)sizeof(T)};
    host = (char *)address;
    memcpy(stride, all, sizeof all);
  }

  void bind_rows(void *table) {
    host = (char *)table;
    has_rows = true;
  }

  void place(bool has_texture, bool has_surface) {
    is_placed = image.create(buffer.data, texture_rank, Rank > 3 ? &count : length, has_texture, has_surface);
  }

  /* What a kernel takes. */
  const T *read() { return image.use_linear(false), buffer.data; }
  T *write() { return image.use_linear(true), buffer.data; }
  Texture<T, texture_rank> texture() { return image.use_objects(false), Texture<T, texture_rank>{image.texture}; }
  Surface<T, Rank> surface() { return image.use_objects(true), Surface<T, Rank>{image.surface}; }

  /* A box, or all of an array that the host lays out as the device does. */
  void upload(Subscripts firsts, Subscripts lasts) { move(true, firsts, lasts); }
  void download(Subscripts firsts, Subscripts lasts) { move(false, firsts, lasts); }
  void upload() { SCOPC_CHECK(cudaMemcpy(write(), host, bytes(), cudaMemcpyHostToDevice)); }
  void download() { SCOPC_CHECK(cudaMemcpy(host, read(), bytes(), cudaMemcpyDeviceToHost)); }

  /* Any other shape is gathered and then sent, or received and then scattered. */
  void gather(Subscripts at) { memcpy(&mirror(sent)[offset(at)], at_home(at), sizeof(T)); }
  void send() { SCOPC_CHECK(cudaMemcpy(write(), mirror(sent), bytes(), cudaMemcpyHostToDevice)); }
  void receive() { SCOPC_CHECK(cudaMemcpy(mirror(received), read(), bytes(), cudaMemcpyDeviceToHost)); }
  void scatter(Subscripts at) { memcpy(at_home(at), &received[offset(at)], sizeof(T)); }

  /* For elements that the region touches only if its data say so, and that need not exist otherwise. */
  void gather_if_readable(Subscripts at) {
    if ((!has_rows || prober.can_read((T **)host + at[0])) && prober.can_read(at_home(at)))
      gather(at);
  }

  void scatter_if_changed(Subscripts at) {
    if (memcmp((char *)&sent[offset(at)], (char *)&received[offset(at)], sizeof(T)) != 0)
      scatter(at);
  }
};

} // namespace scopc
