
/* Builds the kernels of this file, and launches them. */

static cl_program scopc_program;

/* Whether the device has the threads and the local memory for each kernel. */
static inline int scopc_all_fit(void) {
  cl_uint count = 0;
  cl_ulong room = 0;
  int fits = 1;
  SCOPC_CHECK(clGetDeviceInfo(scopc_device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof room, &room, NULL));
  SCOPC_CHECK(clCreateKernelsInProgram(scopc_program, 0, NULL, &count));
  cl_kernel *kernels = scopc_zeroed((count + 1) * sizeof *kernels);
  SCOPC_CHECK(clCreateKernelsInProgram(scopc_program, count, kernels, NULL));
  for (cl_uint at = 0; at < count; at++) {
    size_t most = 0, sides[3] = {0, 0, 0};
    cl_ulong bytes = 0;
    clGetKernelWorkGroupInfo(kernels[at], scopc_device, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL);
    clGetKernelWorkGroupInfo(kernels[at], scopc_device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof sides, sides, NULL);
    clGetKernelWorkGroupInfo(kernels[at], scopc_device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    fits &= sides[0] * sides[1] * sides[2] <= most && bytes <= room;
    clReleaseKernel(kernels[at]);
  }
  free(kernels);
  return fits || scopc_refuse("a kernel needs more threads or local memory than it has", "");
}

/* PoCL 3 computes wrong values if it optimises a kernel that has barriers under a condition. PoCL 7 does not. */
static inline int scopc_is_old_pocl(void) {
  cl_platform_id platform = NULL;
  char name[256] = "", version[256] = "";
  clGetDeviceInfo(scopc_device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
  clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
  clGetDeviceInfo(scopc_device, CL_DRIVER_VERSION, sizeof version, version, NULL);
  return strcmp(name, "Portable Computing Language") == 0 && atoi(version) < 7;
}

static inline int scopc_build(void) {
  static char options[sizeof scopc_options + 96], log[4096];
  cl_device_fp_config single = 0;
  if (SCOPC_HAS_CHARS && CHAR_MIN == 0)
    return scopc_refuse("its `char` is signed, and the host's is not", "");
  SCOPC_CHECK(clGetDeviceInfo(scopc_device, CL_DEVICE_SINGLE_FP_CONFIG, sizeof single, &single, NULL));
#ifdef SCOPC_EXACT
  strcat(options, "-DSCOPC_EXACT ");
#endif
  strcat(options, single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT ? "-w -cl-fp32-correctly-rounded-divide-sqrt " : "-w ");
  strcat(options, scopc_is_old_pocl() ? "-cl-opt-disable " : "");
  strcat(options, scopc_options);
  scopc_program = clCreateProgramWithSource(scopc_context, sizeof scopc_source / sizeof *scopc_source, scopc_source, NULL, NULL);
  if (scopc_program && clBuildProgram(scopc_program, 1, &scopc_device, options, NULL, NULL) == CL_SUCCESS)
    return scopc_all_fit();
  clGetProgramBuildInfo(scopc_program, scopc_device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
  return scopc_refuse("it cannot build the kernels", log);
}

/* Whether the device can run the kernels of this file. If it cannot, the program says so once. */
static inline int scopc_is_ready(void) {
  static int has_tried, is_ready;
  if (!scopc_has_device())
    return 0;
  pthread_mutex_lock(&scopc_lock);
  if (!has_tried)
    is_ready = scopc_build();
  has_tried = 1;
  pthread_mutex_unlock(&scopc_lock);
  return is_ready;
}

typedef struct {
  size_t size;
  const void *value;
} scopc_argument;

static inline void scopc_enqueue(cl_kernel *kernel, const char *name, const long *grid, const long *block,
                                 const scopc_argument *arguments, cl_uint count) {
  size_t all[3], group[3];
  cl_int status = CL_SUCCESS;
  for (int dim = 0; dim < 3; dim++) {
    group[dim] = (size_t)block[dim];
    all[dim] = (size_t)grid[dim] * group[dim];
  }
  /* A kernel has one set of arguments for all threads. */
  pthread_mutex_lock(&scopc_lock);
  if (!*kernel)
    *kernel = clCreateKernel(scopc_program, name, &status);
  for (cl_uint at = 0; at < count && status == CL_SUCCESS; at++)
    status = clSetKernelArg(*kernel, at, arguments[at].size, arguments[at].value);
  if (status == CL_SUCCESS)
    status = clEnqueueNDRangeKernel(scopc_queue(), *kernel, 3, NULL, all, group, 0, NULL, NULL);
  pthread_mutex_unlock(&scopc_lock);
  scopc_check(status, name);
  SCOPC_EVENT("launch");
}

#define SCOPC_LAUNCH(kernel, grid, block, ...)                                                          \
  do {                                                                                                  \
    static cl_kernel scopc_kernel;                                                                      \
    const scopc_argument scopc_all[] = {__VA_ARGS__};                                                   \
    scopc_enqueue(&scopc_kernel, #kernel, grid, block, scopc_all, sizeof scopc_all / sizeof *scopc_all); \
  } while (0)

/* The arguments of a launch. An array is a buffer and its first element there. */
#define SCOPC_VALUE(T, value) {sizeof(T), &(T){value}}
#define SCOPC_READ(T, array) {sizeof(void *), scopc_linear(array, 0)}, {sizeof(long), &array->start}
#define SCOPC_WRITE(T, array) {sizeof(void *), scopc_linear(array, 1)}, {sizeof(long), &array->start}
#define SCOPC_TEXTURE(T, rank, array) {sizeof(void *), &scopc_as_image(array, 0)->memory}
#define SCOPC_SURFACE(T, rank, array) {sizeof(void *), &scopc_as_image(array, 1)->memory}
