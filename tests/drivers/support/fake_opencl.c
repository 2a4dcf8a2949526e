/* An OpenCL library for tests. It forwards to the real one, poses as other devices, rejects what
 * they would reject, and fails on request. It needs no OpenCL headers.
 *
 *   FAKE_LIBRARY    the real library
 *   FAKE_DEVICE     a row of `profiles`
 *   FAKE_WIDTH      the floats in a native vector
 *   FAKE_PLATFORMS  "none", or "broken" for a failing and an empty platform before the real ones
 *   FAKE_FAIL       the number of the one call that fails; see also `fake_fail`
 *   FAKE_CRASH      the name of a function that crashes
 *   FAKE_LOG        a file that gets the name of each kernel that is launched
 *   FAKE_SKIP       text that keeps a kernel from running, if its source holds it
 *   FAKE_HANG       the name of a function that never returns
 */

#include <ctype.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void *handle;
typedef uint32_t u32;
typedef uint64_t u64;

enum {
  DEVICE_NOT_FOUND = -1,
  OUT_OF_RESOURCES = -5,
  BUILD_PROGRAM_FAILURE = -11,
  INVALID_VALUE = -30,
  INVALID_PLATFORM = -32,
  INVALID_BUILD_OPTIONS = -43,
  INVALID_WORK_GROUP_SIZE = -54,
  INVALID_BUFFER_SIZE = -61,
  INVALID_GLOBAL_WORK_SIZE = -63,
  PLATFORM_NOT_FOUND = -1001,
};

enum {
  DEVICE_TYPE = 0x1000,
  DEVICE_COMPUTE_UNITS = 0x1002,
  DEVICE_GROUP_SIZE = 0x1004,
  DEVICE_ITEM_SIZES = 0x1005,
  DEVICE_ALLOCATION = 0x1010,
  DEVICE_PARAMETER_SIZE = 0x1017,
  DEVICE_SINGLE_FP = 0x101B,
  DEVICE_CACHE_TYPE = 0x101C,
  DEVICE_CACHE_LINE = 0x101D,
  DEVICE_CACHE_SIZE = 0x101E,
  DEVICE_GLOBAL_MEMORY = 0x101F,
  DEVICE_LOCAL_MEMORY = 0x1023,
  DEVICE_AVAILABLE = 0x1027,
  DEVICE_NAME = 0x102B,
  DEVICE_VERSION = 0x102F,
  DEVICE_EXTENSIONS = 0x1030,
  DEVICE_DOUBLE_FP = 0x1032,
  DEVICE_VECTOR_WIDTH = 0x103A,
  DEVICE_C_VERSION = 0x103D,
  QUEUE_DEVICE = 0x1091,
  PROGRAM_SOURCE = 0x1164,
  KERNEL_NAME = 0x1190,
  KERNEL_PROGRAM = 0x1194,
  KERNEL_GROUP_SIZE = 0x11B0,
  KERNEL_LOCAL_MEMORY = 0x11B2,
};

/* ---- Profiles ---- */

enum answers { TRUE_ANSWERS, GPU_ANSWERS, ZEROS, ALL_ONES, NO_ANSWERS };

typedef struct {
  const char *key;
  enum answers answers;
  const char *name;
  /* Enforced for GPU_ANSWERS. A kernel's group limit can be below its device's. */
  size_t device_group, kernel_group, local_memory, parameter_bytes, allocation, global_memory;
} Profile;

static const Profile profiles[] = {
    {.key = "real", .answers = TRUE_ANSWERS},
    {"laptop", GPU_ANSWERS, "Laptop GPU of 2012", 512, 128, 32 << 10, 1024, 256 << 20, 1 << 30},
    {"tiny", GPU_ANSWERS, "Tiny GPU", 1, 1, 1 << 10, 1024, 16 << 20, 64 << 20},
    {"cramped", GPU_ANSWERS, "Cramped GPU", 64, 64, 32 << 10, 256, 16 << 20, 64 << 20},
    {.key = "zeros", .answers = ZEROS},
    {.key = "absurd", .answers = ALL_ONES},
    {.key = "mute", .answers = NO_ANSWERS},
};

static const Profile *profile = profiles;
static void *library;
static FILE *launch_log;

static int is_set(const char *variable, const char *value) {
  const char *text = getenv(variable);
  return text && !strcmp(text, value);
}

static int is_limited(void) { return profile->answers == GPU_ANSWERS; }

#define REAL(name) ((__typeof__(&name))dlsym(library, #name))

/* ---- Failures ---- */

/* ONCE fails one call, and FOREVER all from it on. LATE accepts the first command from that call
 * on, runs neither it nor those behind it, and fails the next wait. */
enum mode { ONCE, FOREVER, LATE };

static atomic_long calls, live_objects;
static long failing_call;
static int failing_mode, failing_status = OUT_OF_RESOURCES, has_dropped, is_dropping;

/* Counts calls from zero again, and arranges for call `number` to fail. Zero means none. */
void fake_fail(long number, int mode, int status) {
  calls = 0;
  failing_call = number, failing_mode = mode, failing_status = status;
  has_dropped = 0;
}

long fake_calls(void) { return calls; }
long fake_live_objects(void) { return live_objects; }

__attribute__((constructor)) static void start(void) {
  library = dlopen(getenv("FAKE_LIBRARY"), RTLD_NOW | RTLD_LOCAL);
  if (!library) abort();
  for (size_t i = 0; i < sizeof profiles / sizeof *profiles; i++) {
    if (is_set("FAKE_DEVICE", profiles[i].key)) profile = &profiles[i];
  }
  if (getenv("FAKE_LOG")) launch_log = fopen(getenv("FAKE_LOG"), "a");
  if (getenv("FAKE_FAIL")) failing_call = atol(getenv("FAKE_FAIL"));
}

/* Every function starts here. Returns the status to fail with, or zero. */
static int enter(const char *function) {
  if (is_set("FAKE_CRASH", function)) signal(SIGSEGV, SIG_DFL), raise(SIGSEGV);
  while (is_set("FAKE_HANG", function)) pause();
  const long number = ++calls;
  if (!failing_call || number < failing_call || failing_mode == LATE) return 0;
  if (number > failing_call && failing_mode == ONCE) return 0;
  return failing_status;
}

static int drops(void) {
  if (failing_mode == LATE && failing_call && calls >= failing_call && !has_dropped) {
    has_dropped = is_dropping = 1;
  }
  return is_dropping;
}

/* What a wait returns, given what the real one did. */
static int waited(int status) {
  if (!is_dropping) return status;
  is_dropping = 0;
  return failing_status;
}

#define ENTER()                         \
  do {                                  \
    const int status = enter(__func__); \
    if (status) return status;          \
  } while (0)

static handle refuse(int *result, int status) {
  if (result) *result = status;
  return NULL;
}

/* ---- Plain forwarding ---- */

#define FORWARD(name, parameters, ...) \
  int name parameters {                \
    ENTER();                           \
    return REAL(name)(__VA_ARGS__);    \
  }

/* `problem` is the status with which the posed device refuses, or zero. */
#define CREATE(name, problem, parameters, ...)         \
  handle name parameters {                             \
    int status = enter(#name);                         \
    if (!status) status = problem;                     \
    if (status) return refuse(result, status);         \
    const handle object = REAL(name)(__VA_ARGS__);     \
    live_objects += object != NULL;                    \
    return object;                                     \
  }

/* The object goes even when the call fails, so that a sweep leaks nothing. */
#define RELEASE(name, counted)               \
  int name(handle object) {                  \
    const int status = enter(#name);         \
    const int released = REAL(name)(object); \
    live_objects -= counted;                 \
    return status ? status : released;       \
  }

#define QUERY u32 key, size_t size, void *value, size_t *needed
#define EVENTS u32 waits, const handle *wait_list, handle *event

CREATE(clCreateContext, 0, (void *options, u32 n, handle *devices, void *notify, void *data, int *result),
       options, n, devices, notify, data, result)
CREATE(clCreateCommandQueue, 0, (handle context, handle device, u64 options, int *result),
       context, device, options, result)
CREATE(clCreateBuffer, is_limited() && size > profile->allocation ? INVALID_BUFFER_SIZE : 0,
       (handle context, u64 flags, size_t size, void *host, int *result),
       context, flags, size, host, result)
CREATE(clCreateProgramWithSource, 0, (handle context, u32 n, char **texts, size_t *sizes, int *result),
       context, n, texts, sizes, result)
CREATE(clCreateProgramWithBinary, 0,
       (handle context, u32 n, handle *devices, size_t *sizes, char **codes, int *each, int *result),
       context, n, devices, sizes, codes, each, result)
CREATE(clCreateKernel, 0, (handle program, const char *name, int *result), program, name, result)

RELEASE(clReleaseContext, 1)
RELEASE(clReleaseCommandQueue, 1)
RELEASE(clReleaseMemObject, 1)
RELEASE(clReleaseProgram, 1)
RELEASE(clReleaseKernel, 1)
RELEASE(clReleaseEvent, 0)

FORWARD(clSetMemObjectDestructorCallback, (handle buffer, void *notify, void *data),
        buffer, notify, data)
FORWARD(clFlush, (handle queue), queue)
FORWARD(clGetCommandQueueInfo, (handle queue, QUERY), queue, key, size, value, needed)
FORWARD(clGetProgramInfo, (handle program, QUERY), program, key, size, value, needed)
FORWARD(clGetKernelInfo, (handle kernel, QUERY), kernel, key, size, value, needed)
FORWARD(clGetKernelArgInfo, (handle kernel, u32 i, QUERY), kernel, i, key, size, value, needed)
FORWARD(clGetEventInfo, (handle event, QUERY), event, key, size, value, needed)
FORWARD(clGetEventProfilingInfo, (handle event, QUERY), event, key, size, value, needed)
FORWARD(clGetProgramBuildInfo, (handle program, handle device, QUERY),
        program, device, key, size, value, needed)

/* ---- Platforms and devices ---- */

static char broken_platform, empty_platform;

static int answer(const void *bytes, size_t count, size_t size, void *value, size_t *needed) {
  if (value && size < count) return INVALID_VALUE;
  if (value) memcpy(value, bytes, count);
  if (needed) *needed = count;
  return 0;
}

#define NUMBER(type, number) answer(&(type){number}, sizeof(type), size, value, needed)
#define TEXT(text) answer(text, strlen(text) + 1, size, value, needed)

int clGetPlatformIDs(u32 room, handle *platforms, u32 *count) {
  ENTER();
  if (is_set("FAKE_PLATFORMS", "none")) return PLATFORM_NOT_FOUND;
  if (!is_set("FAKE_PLATFORMS", "broken")) return REAL(clGetPlatformIDs)(room, platforms, count);
  if (platforms) platforms[0] = &broken_platform, platforms[1] = &empty_platform;
  const int status =
      REAL(clGetPlatformIDs)(platforms ? room - 2 : 0, platforms ? platforms + 2 : NULL, count);
  if (count) *count += 2;
  return status;
}

int clGetPlatformInfo(handle platform, QUERY) {
  ENTER();
  if (platform == &broken_platform) return TEXT("Broken platform");
  if (platform == &empty_platform) return TEXT("Empty platform");
  return REAL(clGetPlatformInfo)(platform, key, size, value, needed);
}

int clGetDeviceIDs(handle platform, u64 type, u32 room, handle *devices, u32 *count) {
  ENTER();
  if (platform == &broken_platform) return INVALID_PLATFORM;
  if (platform == &empty_platform) return DEVICE_NOT_FOUND;
  return REAL(clGetDeviceIDs)(platform, type, room, devices, count);
}

int clGetDeviceInfo(handle device, QUERY) {
  ENTER();
  if (profile->answers == NO_ANSWERS) return INVALID_VALUE;
  const char *width = getenv("FAKE_WIDTH");
  if (width && key == DEVICE_VECTOR_WIDTH) return NUMBER(u32, atoi(width));
  const size_t items[3] = {profile->device_group, profile->device_group, profile->device_group};
  switch (is_limited() ? key : 0) {
    case DEVICE_TYPE: return NUMBER(u64, 1 << 2);
    case DEVICE_NAME: return TEXT(profile->name);
    case DEVICE_VERSION: return TEXT("OpenCL 1.2 ");
    case DEVICE_C_VERSION: return TEXT("OpenCL C 1.2 ");
    case DEVICE_EXTENSIONS: return TEXT("");
    case DEVICE_COMPUTE_UNITS: return NUMBER(u32, 16);
    case DEVICE_VECTOR_WIDTH: return NUMBER(u32, 1);
    case DEVICE_GROUP_SIZE: return NUMBER(size_t, profile->device_group);
    case DEVICE_ITEM_SIZES: return answer(items, sizeof items, size, value, needed);
    case DEVICE_PARAMETER_SIZE: return NUMBER(size_t, profile->parameter_bytes);
    case DEVICE_ALLOCATION: return NUMBER(u64, profile->allocation);
    case DEVICE_GLOBAL_MEMORY: return NUMBER(u64, profile->global_memory);
    case DEVICE_LOCAL_MEMORY: return NUMBER(u64, profile->local_memory);
    /* Infinities, NaN and rounding to nearest; no exact division. */
    case DEVICE_SINGLE_FP: return NUMBER(u64, 1 << 1 | 1 << 2);
    case DEVICE_DOUBLE_FP:
    case DEVICE_CACHE_SIZE: return NUMBER(u64, 0);
    case DEVICE_CACHE_TYPE:
    case DEVICE_CACHE_LINE: return NUMBER(u32, 0);
  }
  size_t filled = 0;
  const int status = REAL(clGetDeviceInfo)(device, key, size, value, &filled);
  if (needed) *needed = filled;
  if (!status && value && key != DEVICE_AVAILABLE) {
    if (profile->answers == ZEROS) memset(value, 0, filled);
    if (profile->answers == ALL_ONES) memset(value, 0xFF, filled);
  }
  return status;
}

/* ---- Programs and kernels ---- */

/* Whether a word of the code, outside comments, starts with `prefix`. */
static int mentions(const char *code, const char *prefix) {
  for (const char *at = code; at && *at; at++) {
    if (!strncmp(at, "//", 2)) at = strchr(at, '\n');
    if (!at) break;
    const int starts_word = at == code || !(isalnum((unsigned char)at[-1]) || at[-1] == '_');
    if (starts_word && !strncmp(at, prefix, strlen(prefix))) return 1;
  }
  return 0;
}

/* The caller frees it. */
static char *source_of(handle program) {
  size_t size = 0;
  REAL(clGetProgramInfo)(program, PROGRAM_SOURCE, 0, NULL, &size);
  char *code = calloc(size + 1, 1);
  REAL(clGetProgramInfo)(program, PROGRAM_SOURCE, size, code, NULL);
  return code;
}

static int is_skipped(handle kernel) {
  const char *text = getenv("FAKE_SKIP");
  handle program = NULL;
  if (!text || REAL(clGetKernelInfo)(kernel, KERNEL_PROGRAM, sizeof program, &program, NULL)) return 0;
  char *code = source_of(program);
  const int found = strstr(code, text) != NULL;
  free(code);
  return found;
}

static int needs_newer_device(handle program) {
  static const char *const absent[] = {"double ", "double)", "double2", "double4", "double8",
                                       "double16", "convert_double", "cl_khr_", "sub_group_",
                                       "work_group_", "atom_", "atomic_fetch_"};
  char *code = source_of(program);
  int found = 0;
  for (size_t i = 0; i < sizeof absent / sizeof *absent; i++) found |= mentions(code, absent[i]);
  free(code);
  return found;
}

int clBuildProgram(handle program, u32 n, handle *devices, const char *options, void *notify,
                   void *data) {
  ENTER();
  if (is_limited()) {
    if (options && (strstr(options, "correctly-rounded") || strstr(options, "-cl-std=CL2") ||
                    strstr(options, "-cl-std=CL3"))) {
      return INVALID_BUILD_OPTIONS;
    }
    if (needs_newer_device(program)) return BUILD_PROGRAM_FAILURE;
  }
  return REAL(clBuildProgram)(program, n, devices, options, notify, data);
}

int clGetKernelWorkGroupInfo(handle kernel, handle device, QUERY) {
  ENTER();
  if (key == KERNEL_GROUP_SIZE && is_limited()) return NUMBER(size_t, profile->kernel_group);
  if (key == KERNEL_GROUP_SIZE && profile->answers == ZEROS) return NUMBER(size_t, 0);
  if (key == KERNEL_GROUP_SIZE && profile->answers == ALL_ONES) return NUMBER(size_t, SIZE_MAX);
  if (profile->answers == NO_ANSWERS) return INVALID_VALUE;
  return REAL(clGetKernelWorkGroupInfo)(kernel, device, key, size, value, needed);
}

/* Of the launch being prepared, whose arguments arrive in order. */
static _Thread_local size_t parameter_bytes;

int clSetKernelArg(handle kernel, u32 index, size_t size, const void *value) {
  ENTER();
  const size_t bytes = value ? size : sizeof(handle), alignment = bytes == 8 ? 8 : 4;
  if (index == 0) parameter_bytes = 0;
  parameter_bytes = (parameter_bytes + alignment - 1) / alignment * alignment + bytes;
  return REAL(clSetKernelArg)(kernel, index, size, value);
}

/* ---- Commands ---- */

/* Stands in for a dropped command, so that its event is a real one. */
static int skip(handle queue, handle *event) {
  int clEnqueueMarkerWithWaitList(handle queue, EVENTS);
  return REAL(clEnqueueMarkerWithWaitList)(queue, 0, NULL, event);
}

static int launch_problem(handle queue, handle kernel, u32 rank, const size_t *global,
                          const size_t *local) {
  size_t group = 1;
  for (u32 i = 0; i < rank; i++) {
    if (global[i] == 0) return INVALID_GLOBAL_WORK_SIZE;
    if (local && (local[i] == 0 || global[i] % local[i])) return INVALID_WORK_GROUP_SIZE;
    if (local) group *= local[i];
  }
  if (group > profile->kernel_group) return INVALID_WORK_GROUP_SIZE;
  handle device = NULL;
  REAL(clGetCommandQueueInfo)(queue, QUEUE_DEVICE, sizeof device, &device, NULL);
  u64 local_memory = 0;
  REAL(clGetKernelWorkGroupInfo)(kernel, device, KERNEL_LOCAL_MEMORY, 8, &local_memory, NULL);
  const int fits =
      local_memory <= profile->local_memory && parameter_bytes <= profile->parameter_bytes;
  return fits ? 0 : OUT_OF_RESOURCES;
}

int clEnqueueNDRangeKernel(handle queue, handle kernel, u32 rank, const size_t *offset,
                           const size_t *global, const size_t *local, EVENTS) {
  ENTER();
  const int problem = is_limited() ? launch_problem(queue, kernel, rank, global, local) : 0;
  if (problem) return problem;
  char name[256];
  if (launch_log && !REAL(clGetKernelInfo)(kernel, KERNEL_NAME, sizeof name, name, NULL)) {
    fprintf(launch_log, "%s\n", name);
    fflush(launch_log);
  }
  if (drops() || is_skipped(kernel)) return skip(queue, event);
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, global, local, waits, wait_list,
                                      event);
}

#define TRANSFER(name)                                                                          \
  int name(handle queue, handle buffer, u32 blocks, size_t at, size_t size, void *host, EVENTS) { \
    ENTER();                                                                                    \
    if (size == 0) return INVALID_VALUE;                                                        \
    if (drops()) return blocks ? waited(0) : skip(queue, event);                                \
    return REAL(name)(queue, buffer, blocks, at, size, host, waits, wait_list, event);          \
  }

TRANSFER(clEnqueueReadBuffer)
TRANSFER(clEnqueueWriteBuffer)

void *clEnqueueMapBuffer(handle queue, handle buffer, u32 blocks, u64 flags, size_t at, size_t size,
                         EVENTS, int *result) {
  int status = enter(__func__);
  if (!status && drops()) status = waited(0);
  if (status) return refuse(result, status);
  return REAL(clEnqueueMapBuffer)(queue, buffer, blocks, flags, at, size, waits, wait_list, event,
                                  result);
}

FORWARD(clEnqueueUnmapMemObject, (handle queue, handle buffer, void *address, EVENTS),
        queue, buffer, address, waits, wait_list, event)

int clFinish(handle queue) {
  const int status = enter(__func__), finished = waited(REAL(clFinish)(queue));
  return status ? status : finished;
}

int clWaitForEvents(u32 count, const handle *events) {
  ENTER();
  return waited(REAL(clWaitForEvents)(count, events));
}
