/* The little of OpenCL that the fake needs, and the way to the real library. */

typedef void *handle;
typedef uint32_t u32;
typedef uint64_t u64;

enum {
  DEVICE_NOT_FOUND = -1,
  ALLOCATION_FAILURE = -4,
  OUT_OF_RESOURCES = -5,
  BUILD_PROGRAM_FAILURE = -11,
  AWAITED_EVENT_FAILED = -14,
  INVALID_VALUE = -30,
  INVALID_PLATFORM = -32,
  INVALID_BUILD_OPTIONS = -43,
  INVALID_WORK_GROUP_SIZE = -54,
  INVALID_EVENT_WAIT_LIST = -57,
  INVALID_BUFFER_SIZE = -61,
  INVALID_GLOBAL_WORK_SIZE = -63,
  PLATFORM_NOT_FOUND = -1001,
};

enum {
  PLATFORM_NAME = 0x0902,
  PLATFORM_VENDOR = 0x0903,
  DEVICE_TYPE = 0x1000,
  DEVICE_COMPUTE_UNITS = 0x1002,
  DEVICE_GROUP_SIZE = 0x1004,
  DEVICE_ITEM_SIZES = 0x1005,
  DEVICE_CLOCK = 0x100C,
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
  DEVICE_VENDOR = 0x102C,
  DEVICE_VERSION = 0x102F,
  DEVICE_EXTENSIONS = 0x1030,
  DEVICE_DOUBLE_FP = 0x1032,
  DEVICE_UNIFIED_MEMORY = 0x1035,
  DEVICE_VECTOR_WIDTH = 0x103A,
  DEVICE_C_VERSION = 0x103D,
  KERNEL_GROUP_SIZE = 0x11B0,
  KERNEL_LOCAL_MEMORY = 0x11B2,
  EVENT_STATUS = 0x11D3,
  PROFILING_START = 0x1282,
  PROFILING_END = 0x1283,
};

enum { MEMORY_ON_HOST = 1 << 4, MEMORY_FROM_HOST = 1 << 5 };

#define QUERY u32 key, size_t size, void *value, size_t *needed
#define EVENTS u32 waits, const handle *wait_list, handle *event
#define LENGTH(array) (sizeof(array) / sizeof *(array))

static void *library;
static int is_dry;

#define REAL(name) ((__typeof__(&name))dlsym(library, #name))

static int is_set(const char *variable, const char *value) {
  const char *text = getenv(variable);
  return text && !strcmp(text, value);
}

static int answer(const void *bytes, size_t count, size_t size, void *value, size_t *needed) {
  if (value && size < count) return INVALID_VALUE;
  if (value) memcpy(value, bytes, count);
  if (needed) *needed = count;
  return 0;
}

#define NUMBER(type, number) answer(&(type){number}, sizeof(type), size, value, needed)
#define TEXT(text) answer(text, strlen(text) + 1, size, value, needed)

static handle refuse(int *result, int status) {
  if (result) *result = status;
  return NULL;
}
