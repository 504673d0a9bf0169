
/* CUDA arrays, textures and surfaces. */

struct scopc_object {
  struct scopc_allocation *memory;
  int is_surface, rank;
  cudaExtent extent;
  size_t element;
};

/* That of current GPUs, unless SCOPC_EMULATOR_LIMIT is lower. */
static size_t limit(size_t real) {
  const char *text = getenv("SCOPC_EMULATOR_LIMIT");
  const size_t lower = text ? strtoul(text, NULL, 10) : real;
  return lower < real ? lower : real;
}

static size_t limit_of(cudaDeviceAttr attribute) {
  return limit(attribute <= cudaDevAttrMaxSurface2DWidth ? 131072 : attribute <= cudaDevAttrMaxSurface2DHeight ? 65536 : 16384);
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
  (void)device;
  *value = attribute == cudaDevAttrTextureAlignment ? ALIGNMENT : (int)limit_of(attribute);
  return cudaSuccess;
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t *most, const cudaChannelFormatDesc *format, int device) {
  (void)format, (void)device;
  *most = limit(1 << 28);
  return cudaSuccess;
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const cudaChannelFormatDesc *format, cudaExtent extent,
                              unsigned flags) {
  const int rank = extent.depth ? 3 : 2;
  if (!extent.width || !extent.height || extent.depth > limit_of(cudaDevAttrMaxTexture3DDepth) ||
      extent.width > limit_of(rank == 3 ? cudaDevAttrMaxTexture3DWidth : cudaDevAttrMaxTexture2DWidth) ||
      extent.height > limit_of(rank == 3 ? cudaDevAttrMaxTexture3DHeight : cudaDevAttrMaxTexture2DHeight))
    stop("a CUDA array is beyond the device's limits");
  extent.depth += rank == 2;
  struct scopc_allocation *made = *array = allocate(format->size * extent.width * extent.height * extent.depth);
  made->rank = rank;
  made->extent = extent;
  made->element = format->size;
  made->allows_surface = (flags & cudaArraySurfaceLoadStore) != 0;
  return cudaSuccess;
}

cudaError_t cudaFreeArray(cudaArray_t array) { return release(array), cudaSuccess; }

/* Only between all of a CUDA array and dense memory on the device. */
cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *copy, cudaStream_t stream) {
  (void)stream;
  if (getenv("SCOPC_EMULATOR_TRACE"))
    fputs("scopc emulator: copy of an image\n", stderr);
  const struct scopc_allocation *array = copy->srcArray ? copy->srcArray : copy->dstArray;
  const cudaPitchedPtr linear = copy->srcArray ? copy->dstPtr : copy->srcPtr;
  if (copy->kind != cudaMemcpyDeviceToDevice || memcmp(&copy->extent, &array->extent, sizeof(cudaExtent)) != 0 ||
      linear.pitch != array->extent.width * array->element || linear.ysize != array->extent.height)
    stop("a copy does not match its CUDA array");
  expect(linear.ptr, array->bytes, 1);
  memcpy(copy->srcArray ? linear.ptr : array->data, copy->srcArray ? array->data : linear.ptr, array->bytes);
  return cudaSuccess;
}

static struct scopc_object *create(const cudaResourceDesc *resource, int is_surface) {
  struct scopc_object *made = zeroed(1, sizeof *made);
  if (resource->resType == cudaResourceTypeArray) {
    struct scopc_allocation *array = resource->res.array.array;
    *made = (struct scopc_object){array, is_surface, array->rank, array->extent, array->element};
  } else {
    const size_t bytes = resource->res.linear.sizeInBytes, size = resource->res.linear.desc.size;
    *made = (struct scopc_object){find(resource->res.linear.devPtr, bytes), is_surface, 1, {bytes / size, 1, 1}, size};
    if (!made->memory || made->memory->data != resource->res.linear.devPtr || bytes / size > limit(1 << 28))
      stop("a texture is beyond its memory or the device's limits");
  }
  if (is_surface && !made->memory->allows_surface)
    stop("a surface needs a CUDA array with cudaArraySurfaceLoadStore");
  made->memory->objects++;
  return made;
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *object, const cudaResourceDesc *resource,
                                    const cudaTextureDesc *sampling, const void *view) {
  (void)sampling, (void)view;
  return *object = create(resource, 0), cudaSuccess;
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *object, const cudaResourceDesc *resource) {
  return *object = create(resource, 1), cudaSuccess;
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t object) {
  object->memory->objects--;
  free(object);
  return cudaSuccess;
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t object) { return cudaDestroyTextureObject(object); }

void scopc_reach(enum scopc_access how, struct scopc_object *object, int rank, long x, long y, long z, void *value,
                 size_t size) {
  const int is_surface = how != SCOPC_TEXTURE_READ, writes = how == SCOPC_SURFACE_WRITE;
  const char *kind = is_surface ? "a surface" : "a texture";
  if (!object || object->is_surface != is_surface || object->rank != rank || object->element != size ||
      (is_surface && x % (long)size != 0))
    stop("the access does not match the kind, dimensions or element of %s", kind);
  const cudaExtent extent = object->extent;
  x /= is_surface ? (long)size : 1;
  if ((size_t)x >= extent.width || (size_t)y >= extent.height || (size_t)z >= extent.depth)
    stop("element (%ld, %ld, %ld) of %s is out of range", x, y, z, kind);
  const size_t offset = (((size_t)z * extent.height + (size_t)y) * extent.width + (size_t)x) * size;
  struct history *history = history_of(object->memory, offset, size);
  if (!writes && history->write >> THREAD_BITS >= launch_start)
    stop("element (%ld, %ld, %ld) of %s is read after a write in the same launch", x, y, z, kind);
  record(history, writes, launch_start, kind);
  memcpy(writes ? object->memory->data + offset : value, writes ? value : object->memory->data + offset, size);
}
