
/* Textures and surfaces. They hold the bits of each element as integers, so no value changes on the way. */
namespace scopc {

template <int Size> struct Bits;
template <> struct Bits<1> { using Type = unsigned char; };
template <> struct Bits<2> { using Type = unsigned short; };
template <> struct Bits<4> { using Type = int; };
template <> struct Bits<8> { using Type = int2; };

template <class T> using Texel = typename Bits<sizeof(T)>::Type;

template <class To, class From> __device__ inline To bit_cast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class T, int Rank> struct Texture { cudaTextureObject_t object; };

template <class T, int Rank> struct Surface {
  using Element = T;
  cudaSurfaceObject_t object;
};

/* Positions are in C's order, so the last is x. Textures are sampled at the centre of an element. */
__device__ inline float centre(long at) { return (float)(int)at + 0.5f; }

template <class T> __device__ inline T load(Texture<T, 1> from, long x) {
  return bit_cast<T>(tex1Dfetch<Texel<T>>(from.object, (int)x));
}

template <class T> __device__ inline T load(Texture<T, 2> from, long y, long x) {
  return bit_cast<T>(tex2D<Texel<T>>(from.object, centre(x), centre(y)));
}

template <class T> __device__ inline T load(Texture<T, 3> from, long z, long y, long x) {
  return bit_cast<T>(tex3D<Texel<T>>(from.object, centre(x), centre(y), centre(z)));
}

/* Surfaces count x in bytes. */
template <class T> __device__ inline T load(Surface<T, 2> from, long y, long x) {
  return bit_cast<T>(surf2Dread<Texel<T>>(from.object, (int)x * (int)sizeof(T), (int)y));
}

template <class T> __device__ inline T load(Surface<T, 3> from, long z, long y, long x) {
  return bit_cast<T>(surf3Dread<Texel<T>>(from.object, (int)x * (int)sizeof(T), (int)y, (int)z));
}

/* As an assignment, this converts the value and returns the result. */
template <class T>
__device__ inline T store(Surface<T, 2> to, typename Surface<T, 2>::Element value, long y, long x) {
  surf2Dwrite(bit_cast<Texel<T>>(value), to.object, (int)x * (int)sizeof(T), (int)y);
  return value;
}

template <class T>
__device__ inline T store(Surface<T, 3> to, typename Surface<T, 3>::Element value, long z, long y, long x) {
  surf3Dwrite(bit_cast<Texel<T>>(value), to.object, (int)x * (int)sizeof(T), (int)y, (int)z);
  return value;
}

/* The same, but returns the old value. */
template <class T, int Rank, class... At>
__device__ inline T exchange(Surface<T, Rank> to, typename Surface<T, Rank>::Element value, At... at) {
  const T old = load(to, at...);
  store(to, value, at...);
  return old;
}

/* The texture and surface objects of one array. With two or three dimensions they use a second copy of it,
   and whichever copy a kernel needs is brought up to date first. */
class Image {
  cudaArray_t second = nullptr;
  cudaPitchedPtr linear = {};
  cudaExtent extent = {};
  bool is_linear_stale = false, is_second_stale = false;

  static bool is_within(long length, cudaDeviceAttr limit, int device) {
    int most = 0;
    SCOPC_CHECK(cudaDeviceGetAttribute(&most, limit, device));
    return length <= most;
  }

  void copy(bool to_second) {
    cudaMemcpy3DParms copy = {};
    (to_second ? copy.dstArray : copy.srcArray) = second;
    (to_second ? copy.srcPtr : copy.dstPtr) = linear;
    copy.extent = extent;
    copy.kind = cudaMemcpyDeviceToDevice;
    SCOPC_CHECK(cudaMemcpy3D(&copy));
    is_linear_stale = is_second_stale = false;
  }

  /* Describes the memory for the objects, unless the array is beyond the device's limits. */
  bool describe(cudaResourceDesc &resource, cudaChannelFormatDesc format, int rank, const long *length) {
    static const cudaDeviceAttr limits[2][3][2] = {
        {{cudaDevAttrMaxTexture2DHeight, cudaDevAttrMaxSurface2DHeight},
         {cudaDevAttrMaxTexture2DWidth, cudaDevAttrMaxSurface2DWidth}},
        {{cudaDevAttrMaxTexture3DDepth, cudaDevAttrMaxSurface3DDepth},
         {cudaDevAttrMaxTexture3DHeight, cudaDevAttrMaxSurface3DHeight},
         {cudaDevAttrMaxTexture3DWidth, cudaDevAttrMaxSurface3DWidth}}};
    int device = 0;
    SCOPC_CHECK(cudaGetDevice(&device));
    if (rank == 1) {
      size_t most = 0;
      int alignment = 1;
      SCOPC_CHECK(cudaDeviceGetTexture1DLinearMaxWidth(&most, &format, device));
      SCOPC_CHECK(cudaDeviceGetAttribute(&alignment, cudaDevAttrTextureAlignment, device));
      resource.resType = cudaResourceTypeLinear;
      resource.res.linear.devPtr = linear.ptr;
      resource.res.linear.desc = format;
      resource.res.linear.sizeInBytes = linear.pitch;
      return extent.width <= most && (size_t)linear.ptr % (size_t)alignment == 0;
    }
    for (int dim = 0; dim < rank; dim++)
      for (const cudaDeviceAttr limit : limits[rank - 2][dim])
        if (!is_within(length[dim], limit, device))
          return false;
    const cudaExtent size = {extent.width, extent.height, rank == 3 ? extent.depth : 0};
    SCOPC_CHECK(cudaMalloc3DArray(&second, &format, size, cudaArraySurfaceLoadStore));
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = second;
    return true;
  }

public:
  cudaTextureObject_t texture = 0;
  cudaSurfaceObject_t surface = 0;

  Image() = default;
  Image(const Image &) = delete;
  Image &operator=(const Image &) = delete;

  ~Image() {
    if (texture)
      SCOPC_CHECK(cudaDestroyTextureObject(texture));
    if (surface)
      SCOPC_CHECK(cudaDestroySurfaceObject(surface));
    if (second)
      SCOPC_CHECK(cudaFreeArray(second));
  }

  /* Returns false if the array has to stay in global memory. */
  template <class T> bool create(T *data, int rank, const long *length, bool has_texture, bool has_surface) {
    const size_t width = (size_t)length[rank - 1], height = rank > 1 ? (size_t)length[rank - 2] : 1;
    extent = {width, height, rank > 2 ? (size_t)length[0] : 1};
    linear = {data, width * sizeof(T), width, height};
    cudaResourceDesc resource = {};
    if (!describe(resource, cudaCreateChannelDesc<Texel<T>>(), rank, length))
      return false;
    /* Zero stands for point filtering, unnormalised coordinates and elements as they are. */
    cudaTextureDesc sampling = {};
    for (cudaTextureAddressMode &mode : sampling.addressMode)
      mode = cudaAddressModeClamp;
    if (has_texture)
      SCOPC_CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    if (has_surface)
      SCOPC_CHECK(cudaCreateSurfaceObject(&surface, &resource));
    return true;
  }

  void use_linear(bool writes) {
    if (is_linear_stale)
      copy(false);
    is_second_stale |= writes;
  }

  void use_objects(bool writes) {
    if (second && is_second_stale)
      copy(true);
    is_linear_stale |= writes;
  }
};

} // namespace scopc
