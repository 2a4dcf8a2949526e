/* An OpenCL library that compiles nothing and runs nothing. It poses as one GPU, and writes out the
 * source of each kernel that is asked for. It needs no OpenCL headers.
 *
 *   RECORD_FOLDER   gets NUMBER.cl for each kernel, and NUMBER.txt with its name, its build options,
 *                   and then the local bytes of its launches
 *   RECORD_VENDOR, RECORD_EXTENSIONS, RECORD_UNITS, RECORD_GROUP_SIZE, RECORD_LOCAL_MEMORY,
 *   RECORD_PARAMETER_BYTES, RECORD_SINGLE_FP
 *                   the device's properties
 */

#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void *handle;
typedef uint32_t u32;
typedef uint64_t u64;

enum { INVALID_VALUE = -30 };

#define QUERY u32 key, size_t size, void *value, size_t *needed
#define EVENTS u32 waits, const handle *wait_list, handle *event

/* Stands for every object that has no state. */
static char token;

static handle created(handle object, int *result) {
  if (result) *result = 0;
  return object;
}

static int queued(handle *event) {
  if (event) *event = &token;
  return 0;
}

static int answer(const void *bytes, size_t count, size_t size, void *value, size_t *needed) {
  if (value && size < count) return INVALID_VALUE;
  if (value) memcpy(value, bytes, count);
  if (needed) *needed = count;
  return 0;
}

#define NUMBER(type, number) answer(&(type){number}, sizeof(type), size, value, needed)
#define TEXT(text) answer(text, strlen(text) + 1, size, value, needed)
#define SETTING(name) strtoull(getenv("RECORD_" name), NULL, 10)

/* ---- The device ---- */

int clGetPlatformIDs(u32 room, handle *platforms, u32 *count) {
  if (platforms) *platforms = &token;
  if (count) *count = 1;
  return 0;
}

int clGetDeviceIDs(handle platform, u64 type, u32 room, handle *devices, u32 *count) {
  return clGetPlatformIDs(room, devices, count);
}

int clGetPlatformInfo(handle platform, QUERY) { return TEXT("OpenCL 1.2 recorder"); }

int clGetDeviceInfo(handle device, QUERY) {
  const size_t group = SETTING("GROUP_SIZE"), items[3] = {group, group, group};
  switch (key) {
    case 0x1000: return NUMBER(u64, 1 << 2); /* a GPU */
    case 0x1002: return NUMBER(u32, SETTING("UNITS"));
    case 0x1004: return NUMBER(size_t, group);
    case 0x1005: return answer(items, sizeof items, size, value, needed);
    case 0x1010: return NUMBER(u64, 2ull << 30); /* the largest buffer */
    case 0x1017: return NUMBER(size_t, SETTING("PARAMETER_BYTES"));
    case 0x101B: return NUMBER(u64, SETTING("SINGLE_FP"));
    case 0x101F: return NUMBER(u64, 8ull << 30); /* global memory */
    case 0x1023: return NUMBER(u64, SETTING("LOCAL_MEMORY"));
    case 0x1027: /* available */
    case 0x1028: /* has a compiler */
    case 0x103A: return NUMBER(u32, 1); /* floats in a vector */
    case 0x102B:
    case 0x102C: return TEXT(getenv("RECORD_VENDOR"));
    case 0x102F: return TEXT("OpenCL 1.2 ");
    case 0x1030: return TEXT(getenv("RECORD_EXTENSIONS"));
    case 0x103D: return TEXT("OpenCL C 1.2 ");
  }
  return INVALID_VALUE;
}

handle clCreateContext(void *options, u32 n, handle *devices, void *notify, void *data, int *result) {
  return created(&token, result);
}

handle clCreateCommandQueue(handle context, handle device, u64 options, int *result) {
  return created(&token, result);
}

/* ---- Programs and kernels ---- */

typedef struct {
  char *source, *options;
} Program;

typedef struct {
  int number;
  size_t local_bytes, noted_bytes;
} Kernel;

static FILE *open_record(const Kernel *kernel, const char *extension) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%d.%s", getenv("RECORD_FOLDER"), kernel->number, extension);
  FILE *file = fopen(path, "a");
  if (!file) abort();
  return file;
}

handle clCreateProgramWithSource(handle context, u32 n, char **texts, size_t *sizes, int *result) {
  Program *program = calloc(1, sizeof *program);
  program->source = strdup(texts[0]);
  return created(program, result);
}

int clBuildProgram(Program *program, u32 n, handle *devices, const char *options, void *notify,
                   void *data) {
  program->options = strdup(options ? options : "");
  return 0;
}

/* There is no binary to cache. */
int clGetProgramInfo(handle program, QUERY) { return INVALID_VALUE; }

handle clCreateKernel(Program *program, const char *name, int *result) {
  static atomic_int count;
  Kernel *kernel = calloc(1, sizeof *kernel);
  kernel->number = ++count;
  FILE *source = open_record(kernel, "cl"), *notes = open_record(kernel, "txt");
  fputs(program->source, source);
  fprintf(notes, "%s\n%s\n", name, program->options);
  fclose(source), fclose(notes);
  return created(kernel, result);
}

int clGetKernelWorkGroupInfo(handle kernel, handle device, QUERY) {
  return key == 0x11B0 ? NUMBER(size_t, 256) : INVALID_VALUE;
}

/* The arguments of a launch arrive in order. A null buffer has a pointer's size. */
int clSetKernelArg(Kernel *kernel, u32 index, size_t size, const void *value) {
  if (index == 0) kernel->local_bytes = 0;
  if (!value && size != sizeof(handle)) kernel->local_bytes += size;
  return 0;
}

int clEnqueueNDRangeKernel(handle queue, Kernel *kernel, u32 rank, const size_t *offset,
                           const size_t *global, const size_t *local, EVENTS) {
  if (kernel->local_bytes > kernel->noted_bytes) {
    FILE *notes = open_record(kernel, "txt");
    fprintf(notes, "%zu\n", kernel->noted_bytes = kernel->local_bytes);
    fclose(notes);
  }
  return queued(event);
}

/* ---- Buffers: each is its bytes, which hold zeros until the host writes them ---- */

handle clCreateBuffer(handle context, u64 flags, size_t size, void *host, int *result) {
  char *bytes = calloc(size, 1);
  return created(host ? memcpy(bytes, host, size) : bytes, result);
}

int clReleaseMemObject(char *bytes) {
  free(bytes);
  return 0;
}

int clEnqueueReadBuffer(handle queue, char *bytes, u32 blocks, size_t at, size_t size, void *host,
                        EVENTS) {
  memcpy(host, bytes + at, size);
  return queued(event);
}

int clEnqueueWriteBuffer(handle queue, char *bytes, u32 blocks, size_t at, size_t size, void *host,
                         EVENTS) {
  memcpy(bytes + at, host, size);
  return queued(event);
}

int clEnqueueCopyBuffer(handle queue, char *from, char *to, size_t from_at, size_t to_at,
                        size_t size, EVENTS) {
  memmove(to + to_at, from + from_at, size);
  return queued(event);
}

void *clEnqueueMapBuffer(handle queue, char *bytes, u32 blocks, u64 flags, size_t at, size_t size,
                         EVENTS, int *result) {
  queued(event);
  return created(bytes + at, result);
}

int clEnqueueUnmapMemObject(handle queue, handle buffer, void *address, EVENTS) {
  return queued(event);
}

/* ---- Every command has ended well as soon as it is queued ---- */

int clEnqueueMarkerWithWaitList(handle queue, EVENTS) { return queued(event); }
int clEnqueueBarrierWithWaitList(handle queue, EVENTS) { return queued(event); }
int clGetEventInfo(handle event, QUERY) { return NUMBER(int, 0); }
int clGetEventProfilingInfo(handle event, QUERY) { return NUMBER(u64, 0); }
int clWaitForEvents(u32 count, const handle *events) { return 0; }

#define SUCCEED(name) \
  int name(handle object) { return 0; }

SUCCEED(clFlush)
SUCCEED(clFinish)
SUCCEED(clRetainEvent)
SUCCEED(clReleaseEvent)
SUCCEED(clReleaseKernel)
SUCCEED(clReleaseProgram)
SUCCEED(clReleaseCommandQueue)
SUCCEED(clReleaseContext)
