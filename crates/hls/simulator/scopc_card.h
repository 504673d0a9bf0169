/* Stands in for the calls of XRT that a design's host makes. Its card has memory of its own, and runs the simulated design. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>
#include <xrt/xrt_kernel.h>

enum { MOST_PORTS = 64, MOST_ARGUMENTS = 1024, UNWRITTEN = 0xab };

typedef union {
  void *memory;
  long integer;
  double real;
} scopc_word;

/* What an xclbin would say: the name, a letter for the kind of each argument, and the bank of each port. */
struct scopc_design {
  const char *top, *kinds;
  int banks[MOST_PORTS + 1];
  void (*call)(const scopc_word *);
};

/* The last has no name. */
extern const struct scopc_design scopc_designs[];

struct buffer {
  size_t bytes;
  xrtMemoryGroup bank;
  char *host, *card;
};

struct run {
  const struct scopc_design *design;
  size_t given;
  scopc_word words[MOST_ARGUMENTS];
};

static const struct scopc_design *loaded;

static void expect(int holds, const char *otherwise) {
  if (!holds) {
    fprintf(stderr, "scopc stand-in: %s\n", otherwise);
    abort();
  }
}

static void *filled(size_t bytes, int with) {
  void *memory = NULL;
  expect(posix_memalign(&memory, 4096, bytes) == 0, "out of memory");
  return memset(memory, with, bytes);
}

xrtDeviceHandle xrtDeviceOpen(unsigned index) { return index == 0 ? &loaded : NULL; }

int xrtDeviceLoadXclbinFile(xrtDeviceHandle card, const char *path) {
  const char *const name = strrchr(path, '/') + 1;
  for (loaded = scopc_designs; loaded->top; loaded++)
    if (strncmp(name, loaded->top, strlen(loaded->top)) == 0 && strcmp(name + strlen(loaded->top), ".xclbin") == 0)
      return card == NULL;
  return -1;
}

int xrtDeviceGetXclbinUUID(xrtDeviceHandle card, xuid_t out) { return memset(out, 0, sizeof(xuid_t)), card == NULL; }

xrtKernelHandle xrtPLKernelOpen(xrtDeviceHandle card, const xuid_t id, const char *name) {
  return card && id && loaded && strcmp(name, loaded->top) == 0 ? (void *)loaded : NULL;
}

int xrtKernelClose(xrtKernelHandle kernel) { return kernel != loaded; }

int xrtKernelArgGroupId(xrtKernelHandle kernel, int port) { return ((const struct scopc_design *)kernel)->banks[port]; }

xrtBufferHandle xrtBOAlloc(xrtDeviceHandle card, size_t bytes, xrtBufferFlags flags, xrtMemoryGroup bank) {
  expect(card && flags == 0, "a buffer needs a card, and no flags");
  struct buffer *buffer = filled(sizeof *buffer, 0);
  *buffer = (struct buffer){bytes, bank, filled(bytes, UNWRITTEN), filled(bytes, UNWRITTEN)};
  return buffer;
}

int xrtBOFree(xrtBufferHandle handle) {
  struct buffer *buffer = handle;
  return free(buffer->host), free(buffer->card), free(buffer), 0;
}

static struct buffer *holding(xrtBufferHandle handle, size_t bytes, size_t offset) {
  expect(offset + bytes <= ((struct buffer *)handle)->bytes, "a copy leaves its buffer");
  return handle;
}

int xrtBOWrite(xrtBufferHandle handle, const void *from, size_t bytes, size_t offset) {
  return memcpy(holding(handle, bytes, offset)->host + offset, from, bytes), 0;
}

int xrtBORead(xrtBufferHandle handle, void *to, size_t bytes, size_t offset) {
  return memcpy(to, holding(handle, bytes, offset)->host + offset, bytes), 0;
}

int xrtBOSync(xrtBufferHandle handle, enum xclBOSyncDirection way, size_t bytes, size_t offset) {
  const struct buffer *buffer = holding(handle, bytes, offset);
  const int is_up = way == XCL_BO_SYNC_BO_TO_DEVICE;
  return memcpy((is_up ? buffer->card : buffer->host) + offset, (is_up ? buffer->host : buffer->card) + offset, bytes), 0;
}

xrtRunHandle xrtRunOpen(xrtKernelHandle kernel) {
  struct run *run = filled(sizeof *run, 0);
  return run->design = kernel, run;
}

int xrtRunSetArg(xrtRunHandle handle, int index, ...) {
  struct run *run = handle;
  va_list rest;
  expect(index < MOST_ARGUMENTS && (size_t)index < strlen(run->design->kinds), "the design has no such argument");
  va_start(rest, index);
  switch (run->design->kinds[index]) {
  case 'm': {
    const struct buffer *buffer = va_arg(rest, xrtBufferHandle);
    expect((int)buffer->bank == run->design->banks[index], "a buffer is not in the bank of its port");
    run->words[index].memory = buffer->card;
    break;
  }
  case 'd':
    run->words[index].real = va_arg(rest, double);
    break;
  default:
    run->words[index].integer = run->design->kinds[index] == 'l' ? va_arg(rest, long) : va_arg(rest, int);
  }
  va_end(rest);
  return run->given++, 0;
}

int xrtRunStart(xrtRunHandle handle) {
  const struct run *run = handle;
  expect(run->design == loaded && run->given == strlen(run->design->kinds), "a run lacks its design or an argument");
  return run->design->call(run->words), 0;
}

enum ert_cmd_state xrtRunWait(xrtRunHandle run) { return run ? ERT_CMD_STATE_COMPLETED : ERT_CMD_STATE_ERROR; }

int xrtRunClose(xrtRunHandle run) { return free(run), 0; }
