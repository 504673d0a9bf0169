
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

} // namespace scopc
