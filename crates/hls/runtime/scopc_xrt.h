/* Runs a design on a card through XRT. SCOPC_CARD has the number of the card, and SCOPC_XCLBINS the folder of TOP.xclbin. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>
#include <xrt/xrt_kernel.h>

#define SCOPC_CHECK(call) scopc_require((call) == 0, #call)

enum { SCOPC_MOST_PORTS = 64 };

typedef struct {
  xrtRunHandle run;
  struct {
    xrtBufferHandle buffer;
    void *home;
    size_t bytes;
    int comes_down;
  } ports[SCOPC_MOST_PORTS];
} scopc_call;

/* The card has one design at a time, and that runs one call at a time. */
static pthread_mutex_t scopc_lock = PTHREAD_MUTEX_INITIALIZER;
static xrtDeviceHandle scopc_card;
static xrtKernelHandle scopc_kernel;
static const char *scopc_loaded;

static inline void scopc_require(int holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "scopc: %s failed\n", what);
    exit(EXIT_FAILURE);
  }
}

static inline void scopc_load(const char *top) {
  const char *const number = getenv("SCOPC_CARD"), *const folder = getenv("SCOPC_XCLBINS");
  char path[4096];
  xuid_t id;
  if (!scopc_card)
    scopc_require((scopc_card = xrtDeviceOpen(number ? (unsigned)atoi(number) : 0)) != NULL, "opening the card");
  if (scopc_kernel)
    SCOPC_CHECK(xrtKernelClose(scopc_kernel));
  snprintf(path, sizeof path, "%s/%s.xclbin", folder ? folder : ".", top);
  scopc_require(xrtDeviceLoadXclbinFile(scopc_card, path) == 0, path);
  SCOPC_CHECK(xrtDeviceGetXclbinUUID(scopc_card, id));
  scopc_require((scopc_kernel = xrtPLKernelOpen(scopc_card, id, top)) != NULL, top);
  scopc_loaded = top;
}

static inline scopc_call scopc_begin(const char *top) {
  scopc_call call = {0};
  pthread_mutex_lock(&scopc_lock);
  if (!scopc_loaded || strcmp(scopc_loaded, top) != 0)
    scopc_load(top);
  scopc_require((call.run = xrtRunOpen(scopc_kernel)) != NULL, "xrtRunOpen");
  return call;
}

/* Gives a port a buffer in its own bank. */
static inline void scopc_pass(scopc_call *call, int port, void *home, size_t bytes, int goes_up, int comes_down) {
  const xrtMemoryGroup bank = (xrtMemoryGroup)xrtKernelArgGroupId(scopc_kernel, port);
  const xrtBufferHandle buffer = xrtBOAlloc(scopc_card, bytes, 0, bank);
  scopc_require(buffer != NULL, "xrtBOAlloc");
  if (goes_up) {
    SCOPC_CHECK(xrtBOWrite(buffer, home, bytes, 0));
    SCOPC_CHECK(xrtBOSync(buffer, XCL_BO_SYNC_BO_TO_DEVICE, bytes, 0));
  }
  SCOPC_CHECK(xrtRunSetArg(call->run, port, buffer));
  call->ports[port].buffer = buffer;
  call->ports[port].home = home;
  call->ports[port].bytes = bytes;
  call->ports[port].comes_down = comes_down;
}

/* Gives a port the buffer of an earlier one. */
static inline void scopc_pass_again(scopc_call *call, int port, int earlier, const void *home) {
  scopc_require(home == call->ports[earlier].home, "passing one array to two ports");
  SCOPC_CHECK(xrtRunSetArg(call->run, port, call->ports[earlier].buffer));
}

static inline void scopc_finish(scopc_call *call) {
  SCOPC_CHECK(xrtRunStart(call->run));
  scopc_require(xrtRunWait(call->run) == ERT_CMD_STATE_COMPLETED, scopc_loaded);
  SCOPC_CHECK(xrtRunClose(call->run));
  for (int port = 0; port < SCOPC_MOST_PORTS; port++) {
    const xrtBufferHandle buffer = call->ports[port].buffer;
    if (call->ports[port].comes_down) {
      SCOPC_CHECK(xrtBOSync(buffer, XCL_BO_SYNC_BO_FROM_DEVICE, call->ports[port].bytes, 0));
      SCOPC_CHECK(xrtBORead(buffer, call->ports[port].home, call->ports[port].bytes, 0));
    }
    if (buffer)
      SCOPC_CHECK(xrtBOFree(buffer));
  }
  pthread_mutex_unlock(&scopc_lock);
}
