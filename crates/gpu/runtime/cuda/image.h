
/* The texture and surface objects of one array. */
typedef struct {
  cudaTextureObject_t texture;
  cudaSurfaceObject_t surface;
  cudaArray_t second;
  cudaExtent extent;
  size_t pitch;
} scopc_image;

/* Describes the memory for the objects, unless the array is beyond the device's limits. */
static inline int scopc_describe(scopc_image *image, cudaResourceDesc *resource, void *linear, cudaChannelFormatDesc format,
                                 int rank, const long *length) {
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
    resource->resType = cudaResourceTypeLinear;
    resource->res.linear.devPtr = linear;
    resource->res.linear.desc = format;
    resource->res.linear.sizeInBytes = image->pitch;
    return image->extent.width <= most && (size_t)linear % (size_t)alignment == 0;
  }
  for (int dim = 0; dim < rank; dim++)
    for (const cudaDeviceAttr limit : limits[rank - 2][dim]) {
      int most = 0;
      SCOPC_CHECK(cudaDeviceGetAttribute(&most, limit, device));
      if (length[dim] > most)
        return 0;
    }
  const cudaExtent size = {image->extent.width, image->extent.height, rank == 3 ? image->extent.depth : 0};
  SCOPC_CHECK(cudaMalloc3DArray(&image->second, &format, size, cudaArraySurfaceLoadStore));
  resource->resType = cudaResourceTypeArray;
  resource->res.array.array = image->second;
  return 1;
}

/* Returns 0 if the array has to stay in global memory. */
static inline int scopc_create_image(scopc_image *image, void *linear, size_t size, int rank, const long *length,
                                     int has_texture, int has_surface) {
  const size_t width = (size_t)length[rank - 1];
  image->extent = {width, rank > 1 ? (size_t)length[rank - 2] : 1, rank > 2 ? (size_t)length[0] : 1};
  image->pitch = width * size;
  const cudaChannelFormatDesc formats[] = {cudaCreateChannelDesc<unsigned char>(), cudaCreateChannelDesc<unsigned short>(),
                                           cudaCreateChannelDesc<int>(), cudaCreateChannelDesc<int2>()};
  cudaResourceDesc resource = {};
  if (!scopc_describe(image, &resource, linear, formats[(size > 1) + (size > 2) + (size > 4)], rank, length))
    return 0;
  /* Zero stands for point filtering, unnormalised coordinates and elements as they are. */
  cudaTextureDesc sampling = {};
  for (cudaTextureAddressMode &mode : sampling.addressMode)
    mode = cudaAddressModeClamp;
  if (has_texture)
    SCOPC_CHECK(cudaCreateTextureObject(&image->texture, &resource, &sampling, nullptr));
  if (has_surface)
    SCOPC_CHECK(cudaCreateSurfaceObject(&image->surface, &resource));
  return 1;
}

static inline void scopc_copy_image(const scopc_image *image, void *linear, int is_in) {
  cudaMemcpy3DParms copy = {};
  (is_in ? copy.dstArray : copy.srcArray) = image->second;
  (is_in ? copy.srcPtr : copy.dstPtr) = {linear, image->pitch, image->extent.width, image->extent.height};
  copy.extent = image->extent;
  copy.kind = cudaMemcpyDeviceToDevice;
  SCOPC_CHECK(cudaMemcpy3DAsync(&copy, scopc_stream));
}

static inline void scopc_destroy_image(const scopc_image *image) {
  if (image->texture)
    SCOPC_CHECK(cudaDestroyTextureObject(image->texture));
  if (image->surface)
    SCOPC_CHECK(cudaDestroySurfaceObject(image->surface));
  if (image->second)
    SCOPC_CHECK(cudaFreeArray(image->second));
}
