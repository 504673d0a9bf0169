
/* Images hold the bits of each element as integers, so no value changes on the way. Positions are in C's order. */
#ifdef cl_khr_3d_image_writes
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
#endif

#define SCOPC_AT_1(x) (int)(x)
#define SCOPC_AT_2(y, x) (int2)((int)(x), (int)(y))
#define SCOPC_AT_3(z, y, x) (int4)((int)(x), (int)(y), (int)(z), 0)

#define SCOPC_FROM_1(texel) (uchar)texel.x
#define SCOPC_FROM_2(texel) (ushort)texel.x
#define SCOPC_FROM_4(texel) texel.x
#define SCOPC_FROM_8(texel) convert_ushort4(texel)

#define SCOPC_TO_1(value) (uint4)(as_uchar(value))
#define SCOPC_TO_2(value) (uint4)(as_ushort(value))
#define SCOPC_TO_4(value) (uint4)(as_uint(value))
#define SCOPC_TO_8(value) convert_uint4(as_ushort4(value))

#define scopc_load(T, size, image, at) as_##T(SCOPC_FROM_##size(read_imageui(image, at)))
#define scopc_store(T, size, image, value, at) write_imageui(image, at, SCOPC_TO_##size((T)(value)))
