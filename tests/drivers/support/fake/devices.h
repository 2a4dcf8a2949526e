/* Platforms, devices and contexts. */

int clGetPlatformIDs(u32 room, handle *platforms, u32 *count);
int clGetDeviceIDs(handle platform, u64 type, u32 room, handle *devices, u32 *count);

static char broken_platform, empty_platform;
/* The first real device does the work of all posed ones. */
static handle working_platform, working_device;

static void find_working_device(void) {
  handle platforms[16];
  u32 count = 0;
  REAL(clGetPlatformIDs)(LENGTH(platforms), platforms, &count);
  for (u32 i = 0; i < count && i < LENGTH(platforms) && !working_device; i++) {
    working_platform = platforms[i];
    REAL(clGetDeviceIDs)(working_platform, 0xFFFFFFFF, 1, &working_device, NULL);
  }
}

static handle real_device(handle device) { return is_posed(device) ? working_device : device; }

static int list_platforms(u32 room, handle *platforms, u32 *count) {
  if (!posed_count) return REAL(clGetPlatformIDs)(room, platforms, count);
  find_working_device();
  for (u32 i = 0; platforms && i < room && i < posed_count; i++) platforms[i] = &posed[i];
  if (count) *count = posed_count;
  return 0;
}

int clGetPlatformIDs(u32 room, handle *platforms, u32 *count) {
  ENTER();
  if (is_set("FAKE_PLATFORMS", "none")) return PLATFORM_NOT_FOUND;
  if (!is_set("FAKE_PLATFORMS", "broken")) return list_platforms(room, platforms, count);
  if (platforms) platforms[0] = &broken_platform, platforms[1] = &empty_platform;
  const int status = list_platforms(platforms ? room - 2 : 0, platforms ? platforms + 2 : NULL, count);
  if (count) *count += 2;
  return status;
}

int clGetPlatformInfo(handle platform, QUERY) {
  ENTER();
  if (platform == &broken_platform) return TEXT("Broken platform");
  if (platform == &empty_platform) return TEXT("Empty platform");
  const Profile *profile = profile_of(platform);
  if (key == PLATFORM_NAME && profile->platform) return TEXT(profile->platform);
  if (key == PLATFORM_VENDOR && profile->vendor) return TEXT(profile->vendor);
  const handle real = is_posed(platform) ? working_platform : platform;
  return REAL(clGetPlatformInfo)(real, key, size, value, needed);
}

int clGetDeviceIDs(handle platform, u64 type, u32 room, handle *devices, u32 *count) {
  ENTER();
  if (platform == &broken_platform) return INVALID_PLATFORM;
  if (platform == &empty_platform) return DEVICE_NOT_FOUND;
  if (!is_posed(platform)) return REAL(clGetDeviceIDs)(platform, type, room, devices, count);
  if (devices) *devices = platform;
  if (count) *count = 1;
  return 0;
}

static int has_doubles(const Profile *profile) {
  return strstr(profile->extensions, "cl_khr_fp64") != NULL;
}

enum { UNANSWERED = 1 };

static int describe_gpu(const Profile *profile, QUERY) {
  enum { DENORMALS = 1, INFINITIES_AND_NEAREST = 6, CORRECT_ROUNDING = 128, ALL_OF_DOUBLES = 63 };
  const size_t items[3] = {profile->device_group, profile->device_group, profile->device_group};
  const char *more = is_dry && profile->dry_extensions ? profile->dry_extensions : "";
  char text[512];
#define FORMATTED(...) (snprintf(text, sizeof text, __VA_ARGS__), TEXT(text))
  switch (key) {
    case DEVICE_TYPE: return NUMBER(u64, 1 << 2);
    case DEVICE_NAME: return TEXT(profile->name);
    case DEVICE_VENDOR: return profile->vendor ? TEXT(profile->vendor) : UNANSWERED;
    case DEVICE_VERSION: return FORMATTED("OpenCL %s ", profile->version);
    case DEVICE_C_VERSION: return FORMATTED("OpenCL C %s ", profile->c_version);
    case DEVICE_EXTENSIONS: return FORMATTED("%s %s", profile->extensions, more);
    case DEVICE_COMPUTE_UNITS: return NUMBER(u32, profile->units);
    case DEVICE_CLOCK: return NUMBER(u32, profile->clock);
    case DEVICE_VECTOR_WIDTH: return NUMBER(u32, 1);
    case DEVICE_GROUP_SIZE: return NUMBER(size_t, profile->device_group);
    case DEVICE_ITEM_SIZES: return answer(items, sizeof items, size, value, needed);
    case DEVICE_PARAMETER_SIZE: return NUMBER(size_t, profile->parameter_bytes);
    case DEVICE_ALLOCATION: return NUMBER(u64, profile->allocation);
    case DEVICE_GLOBAL_MEMORY: return NUMBER(u64, profile->global_memory);
    case DEVICE_LOCAL_MEMORY: return NUMBER(u64, profile->local_memory);
    case DEVICE_UNIFIED_MEMORY: return NUMBER(u32, profile->is_integrated);
    case DEVICE_SINGLE_FP:
      return NUMBER(u64, INFINITIES_AND_NEAREST | (profile->flushes_denormals ? 0 : DENORMALS) |
                             (profile->can_round_correctly ? CORRECT_ROUNDING : 0));
    case DEVICE_DOUBLE_FP: return NUMBER(u64, has_doubles(profile) ? ALL_OF_DOUBLES : 0);
    case DEVICE_CACHE_SIZE: return NUMBER(u64, 0);
    case DEVICE_CACHE_TYPE:
    case DEVICE_CACHE_LINE: return NUMBER(u32, 0);
    default: return UNANSWERED;
  }
}

int clGetDeviceInfo(handle device, QUERY) {
  ENTER();
  const Profile *profile = profile_of(device);
  if (profile->answers == NO_ANSWERS) return INVALID_VALUE;
  const char *width = getenv("FAKE_WIDTH");
  if (width && key == DEVICE_VECTOR_WIDTH) return NUMBER(u32, atoi(width));
  const int described = is_gpu(profile) ? describe_gpu(profile, key, size, value, needed) : UNANSWERED;
  if (described != UNANSWERED) return described;
  size_t filled = 0;
  const int status = REAL(clGetDeviceInfo)(real_device(device), key, size, value, &filled);
  if (needed) *needed = filled;
  if (!status && value && key != DEVICE_AVAILABLE) {
    if (profile->answers == ZEROS) memset(value, 0, filled);
    if (profile->answers == ALL_ONES) memset(value, 0xFF, filled);
  }
  return status;
}

/* A context has one device. */
handle clCreateContext(void *options, u32 n, handle *devices, void *notify, void *data, int *result) {
  ENTER_CREATING();
  handle device = real_device(devices[0]);
  return adopt(REAL(clCreateContext)(options, n, &device, notify, data, result),
               (Object){.kind = CONTEXT, .profile = profile_of(devices[0])});
}

RELEASE(clReleaseContext, )
