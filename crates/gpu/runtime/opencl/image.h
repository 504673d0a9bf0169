
/* The image that stands for an array's texture and its surface. */
typedef struct {
  cl_mem memory;
  size_t sides[3];
} scopc_image;

/* Returns 0 if the array has to stay in global memory, as where it is beyond the device's limits. */
static inline int scopc_create_image(scopc_image *image, void *linear, size_t size, int rank, const long *length,
                                     int has_texture, int has_surface) {
  static const cl_device_info limits[3][3] = {
      {CL_DEVICE_IMAGE_MAX_BUFFER_SIZE},
      {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT},
      {CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH}};
  static const cl_mem_object_type types[] = {CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D};
  (void)has_texture, (void)has_surface;
  for (int dim = 0; dim < 3; dim++) {
    size_t most = 1;
    image->sides[dim] = dim < rank ? (size_t)length[rank - 1 - dim] : 1;
    if (dim < rank)
      SCOPC_CHECK(clGetDeviceInfo(scopc_device, limits[rank - 1][dim], sizeof most, &most, NULL));
    if (image->sides[dim] > most || (dim == 2 && rank == 3 && image->sides[dim] == 1))
      return 0;
  }
  /* Eight bytes are four channels, since not every device has a format with two. */
  const cl_image_format format = {size == 8 ? CL_RGBA : CL_R,
                                  size == 1 ? CL_UNSIGNED_INT8 : size == 4 ? CL_UNSIGNED_INT32 : CL_UNSIGNED_INT16};
  cl_image_desc description;
  memset(&description, 0, sizeof description);
  description.image_type = types[rank - 1];
  description.image_width = image->sides[0];
  description.image_height = image->sides[1];
  description.image_depth = image->sides[2];
  description.buffer = rank == 1 ? linear : NULL;
  image->memory = clCreateImage(scopc_context, CL_MEM_READ_WRITE, &format, &description, NULL, NULL);
  return image->memory != NULL;
}

static inline void scopc_copy_image(const scopc_image *image, void *linear, int is_in) {
  const size_t start[3] = {0, 0, 0};
  if (is_in)
    SCOPC_CHECK(clEnqueueCopyBufferToImage(scopc_queue(), linear, image->memory, 0, start, image->sides, 0, NULL, NULL));
  else
    SCOPC_CHECK(clEnqueueCopyImageToBuffer(scopc_queue(), image->memory, linear, start, image->sides, 0, 0, NULL, NULL));
}

static inline void scopc_destroy_image(const scopc_image *image) {
  if (image->memory)
    SCOPC_CHECK(clReleaseMemObject(image->memory));
}
