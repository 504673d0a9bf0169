
/* The calls of OpenCL. */
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#define SCOPC_INLINE static inline

#define SCOPC_CHECK(call) scopc_check(call, #call)

static inline void scopc_check(cl_int status, const char *call) {
  char text[32];
  if (status != CL_SUCCESS) {
    snprintf(text, sizeof text, "OpenCL error %d", (int)status);
    scopc_fail(call, text);
  }
}

SCOPC_ONE cl_device_id scopc_device;
SCOPC_ONE cl_context scopc_context;
SCOPC_ONE cl_command_queue scopc_own_queue;
SCOPC_ONE __thread cl_command_queue scopc_users_queue;
SCOPC_ONE int scopc_has_looked, scopc_has_said;

static inline cl_command_queue scopc_queue(void) { return scopc_users_queue ? scopc_users_queue : scopc_own_queue; }

static inline int scopc_has_stream(void) { return scopc_users_queue != NULL; }

static inline void scopc_finish(void) { SCOPC_CHECK(clFinish(scopc_queue())); }

/* The caller has the lock. */
static inline int scopc_refuse(const char *why, const char *details) {
  if (!scopc_has_said++)
    fprintf(stderr, "scopc: no usable OpenCL device (%s), so the original loops run\n%s", why, details);
  return 0;
}

/* The first device of this type whose platform's name or own name has `wanted` in it. */
static inline cl_device_id scopc_first_device(cl_device_type type, const char *wanted) {
  enum { most = 16 };
  cl_platform_id platforms[most];
  cl_device_id devices[most];
  cl_uint platform_count = 0;
  clGetPlatformIDs(most, platforms, &platform_count);
  for (cl_uint platform = 0; platform < platform_count && platform < most; platform++) {
    char maker[256] = "", name[256] = "";
    cl_uint count = 0;
    clGetPlatformInfo(platforms[platform], CL_PLATFORM_NAME, sizeof maker, maker, NULL);
    clGetDeviceIDs(platforms[platform], type, most, devices, &count);
    for (cl_uint at = 0; at < count && at < most; at++) {
      clGetDeviceInfo(devices[at], CL_DEVICE_NAME, sizeof name, name, NULL);
      if (strstr(maker, wanted) || strstr(name, wanted))
        return devices[at];
    }
  }
  return NULL;
}

static inline int scopc_has_device(void) {
  pthread_mutex_lock(&scopc_lock);
  if (!scopc_has_looked) {
    const char *const given = getenv("SCOPC_DEVICE"), *const wanted = given ? given : "";
    scopc_has_looked = 1;
    if (!scopc_device && !(scopc_device = scopc_first_device(SCOPC_DEVICE_TYPE, wanted)))
      scopc_device = scopc_first_device(CL_DEVICE_TYPE_ALL, wanted);
    if (scopc_device && !scopc_context)
      scopc_context = clCreateContext(NULL, 1, &scopc_device, NULL, NULL, NULL);
    if (!scopc_context || !(scopc_own_queue = clCreateCommandQueue(scopc_context, scopc_device, 0, NULL)))
      scopc_refuse(scopc_device ? "it does not start" : given ? "none matches SCOPC_DEVICE" : "none is installed", "");
  }
  pthread_mutex_unlock(&scopc_lock);
  return scopc_own_queue != NULL;
}

/* The regions of this thread use this command queue from now on. The first also chooses the device. */
SCOPC_ONE void scopc_use_stream(void *queue) {
  cl_context context = NULL;
  cl_command_queue_properties properties = 0;
  if ((scopc_users_queue = queue) == NULL)
    return;
  SCOPC_CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL));
  SCOPC_CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL));
  pthread_mutex_lock(&scopc_lock);
  if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE || (scopc_context && scopc_context != context))
    scopc_fail("scopc_use_stream", "the queue has to run in order, in the context of all earlier regions");
  if (!scopc_context) {
    SCOPC_CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof scopc_device, &scopc_device, NULL));
    SCOPC_CHECK(clRetainContext(scopc_context = context));
  }
  pthread_mutex_unlock(&scopc_lock);
}

static inline void *scopc_allocate(size_t bytes) { return clCreateBuffer(scopc_context, CL_MEM_READ_WRITE, bytes, NULL, NULL); }

/* Some platforms crash if they are called while the program ends. */
#define SCOPC_FREES_AT_EXIT 0

static inline void scopc_free(void *buffer) { clReleaseMemObject(buffer); }

/* OpenCL 1.2 has no pointers to the device's memory. */
static inline int scopc_is_on_device(const void *address) { return (void)address, 0; }

static inline void scopc_copy(scopc_spot to, size_t to_pitch, scopc_spot from, size_t from_pitch, size_t bytes, size_t rows) {
  const cl_command_queue queue = scopc_queue();
  const size_t target[3] = {to.at % to_pitch, to.at / to_pitch, 0}, source[3] = {from.at % from_pitch, from.at / from_pitch, 0};
  const size_t start[3] = {0, 0, 0}, sides[3] = {bytes, rows, 1};
  if (rows == 1 && !from.buffer)
    SCOPC_CHECK(clEnqueueWriteBuffer(queue, to.buffer, CL_FALSE, to.at, bytes, (void *)from.at, 0, NULL, NULL));
  else if (rows == 1 && !to.buffer)
    SCOPC_CHECK(clEnqueueReadBuffer(queue, from.buffer, CL_FALSE, from.at, bytes, (void *)to.at, 0, NULL, NULL));
  else if (rows == 1)
    SCOPC_CHECK(clEnqueueCopyBuffer(queue, from.buffer, to.buffer, from.at, to.at, bytes, 0, NULL, NULL));
  else if (!from.buffer)
    SCOPC_CHECK(clEnqueueWriteBufferRect(queue, to.buffer, CL_FALSE, target, start, sides, to_pitch, 0, from_pitch, 0,
                                         (void *)from.at, 0, NULL, NULL));
  else if (!to.buffer)
    SCOPC_CHECK(clEnqueueReadBufferRect(queue, from.buffer, CL_FALSE, source, start, sides, from_pitch, 0, to_pitch, 0,
                                        (void *)to.at, 0, NULL, NULL));
  else
    SCOPC_CHECK(clEnqueueCopyBufferRect(queue, from.buffer, to.buffer, source, target, sides, from_pitch, 0, to_pitch, 0, 0,
                                        NULL, NULL));
}
