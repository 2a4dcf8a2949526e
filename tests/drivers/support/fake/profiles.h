/* The devices that the fake poses as. A vendor's row follows one typical card and its driver. */

enum answers { GPU_ANSWERS, TRUE_ANSWERS, ZEROS, ALL_ONES, NO_ANSWERS };

/* Which way quotients and roots of floats err, unless the build asks for correct rounding. */
enum errs { NEVER, LOW, HIGH };

typedef struct {
  const char *key;
  /* The rest counts only for GPU_ANSWERS. */
  enum answers answers;
  /* Without a platform or a vendor, the real ones show. */
  const char *name, *vendor, *platform, *version, *c_version, *extensions;
  /* Offered only when nothing is compiled, because PoCL lacks them. */
  const char *dry_extensions;
  u32 units, clock;
  /* A kernel's group limit can be below its device's. */
  size_t device_group, kernel_group, local_memory, parameter_bytes;
  u64 allocation, global_memory;
  int is_integrated, can_round_correctly, flushes_denormals;
  enum errs errs;
  /* A buffer gets its memory at its first use. */
  int is_lazy;
  /* A failed command shows only in its event, and those behind it run. */
  int fails_quietly;
  /* Profiles count in ticks of 125/3 ns. */
  int counts_ticks;
} Profile;

#define MB (1ull << 20)
#define ATOMICS "cl_khr_global_int32_base_atomics cl_khr_local_int32_base_atomics "
#define SUBGROUPS "cl_khr_subgroups cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative"
#define PLAIN .version = "1.2", .c_version = "1.2", .extensions = "", .units = 16, .clock = 500

static const Profile profiles[] = {
    {"real", TRUE_ANSWERS},
    {"zeros", ZEROS},
    {"absurd", ALL_ONES},
    {"mute", NO_ANSWERS},

    {"nvidia", .name = "NVIDIA GeForce RTX 2060 SUPER", .vendor = "NVIDIA Corporation",
     .platform = "NVIDIA CUDA", .version = "3.0 CUDA", .c_version = "1.2",
     .extensions = ATOMICS "cl_khr_fp64 cl_nv_compiler_options cl_nv_device_attribute_query cl_nv_pragma_unroll",
     .units = 34, .clock = 1650, .device_group = 1024, .kernel_group = 256,
     .local_memory = 48 << 10, .parameter_bytes = 4352, .allocation = 1992 * MB,
     .global_memory = 7968 * MB, .can_round_correctly = 1, .errs = LOW, .is_lazy = 1},
    {"amd", .name = "gfx1030", .vendor = "Advanced Micro Devices, Inc.",
     .platform = "AMD Accelerated Parallel Processing", .version = "2.0", .c_version = "2.0",
     .extensions = ATOMICS "cl_khr_fp64 cl_khr_fp16 cl_amd_device_attribute_query",
     .dry_extensions = "cl_khr_subgroups", .units = 36, .clock = 2250, .device_group = 256,
     .kernel_group = 256, .local_memory = 64 << 10, .parameter_bytes = 1024,
     .allocation = 13912 * MB, .global_memory = 16368 * MB, .can_round_correctly = 1, .errs = HIGH,
     .fails_quietly = 1},
    {"intel", .name = "Intel(R) Iris(R) Xe Graphics", .vendor = "Intel(R) Corporation",
     .platform = "Intel(R) OpenCL Graphics", .version = "3.0 NEO", .c_version = "1.2",
     .extensions = ATOMICS "cl_khr_fp16", .dry_extensions = SUBGROUPS " cl_intel_subgroups",
     .units = 96, .clock = 1300, .device_group = 512, .kernel_group = 256, .local_memory = 64 << 10,
     .parameter_bytes = 2048, .allocation = 4095 * MB, .global_memory = 12800 * MB,
     .is_integrated = 1, .errs = LOW},
    {"apple", .name = "Apple M1", .vendor = "Apple", .platform = "Apple", .version = "1.2",
     .c_version = "1.2", .extensions = ATOMICS "cl_APPLE_SetMemObjectDestructor", .units = 8,
     .clock = 1000, .device_group = 256, .kernel_group = 256, .local_memory = 32 << 10,
     .parameter_bytes = 4096, .allocation = 1024 * MB, .global_memory = 10922 * MB,
     .is_integrated = 1, .can_round_correctly = 1, .errs = LOW, .is_lazy = 1, .fails_quietly = 1,
     .counts_ticks = 1},
    {"mesa", .name = "AMD Radeon RX 580 Series (radeonsi, polaris10)", .vendor = "AMD",
     .platform = "rusticl", .version = "3.0", .c_version = "1.2", .extensions = ATOMICS,
     .units = 36, .clock = 1340, .device_group = 1024, .kernel_group = 1024,
     .local_memory = 64 << 10, .parameter_bytes = 4096, .allocation = 2047 * MB,
     .global_memory = 8192 * MB, .flushes_denormals = 1, .errs = HIGH, .fails_quietly = 1},
    {"clover", .name = "AMD Radeon RX 580 Series (polaris10)", .vendor = "AMD", .platform = "Clover",
     .version = "1.1 Mesa", .c_version = "1.1", .extensions = ATOMICS, .units = 36, .clock = 1340,
     .device_group = 256, .kernel_group = 256, .local_memory = 32 << 10, .parameter_bytes = 1024,
     .allocation = 2048 * MB, .global_memory = 8192 * MB},

    {"laptop", .name = "Laptop GPU of 2012", PLAIN, .device_group = 512, .kernel_group = 128,
     .local_memory = 32 << 10, .parameter_bytes = 1024, .allocation = 256 * MB,
     .global_memory = 1024 * MB},
    {"tiny", .name = "Tiny GPU", PLAIN, .device_group = 1, .kernel_group = 1,
     .local_memory = 1 << 10, .parameter_bytes = 1024, .allocation = 16 * MB,
     .global_memory = 64 * MB},
    {"cramped", .name = "Cramped GPU", PLAIN, .device_group = 64, .kernel_group = 64,
     .local_memory = 32 << 10, .parameter_bytes = 256, .allocation = 16 * MB,
     .global_memory = 64 * MB},
    /* Much memory, in small allocations. */
    {"narrow", .name = "Narrow GPU", PLAIN, .device_group = 256, .kernel_group = 256,
     .local_memory = 32 << 10, .parameter_bytes = 1024, .allocation = 16 * MB,
     .global_memory = 2048 * MB},
};

/* The address of a slot is the handle of a posed platform, and of its one device. With no slots the
 * real platforms and devices show, through `plain`. */
static const Profile *posed[8], *plain = profiles;
static u32 posed_count;

static int is_gpu(const Profile *profile) { return profile->answers == GPU_ANSWERS; }

static void choose_profiles(const char *list) {
  while (list && *list && posed_count < LENGTH(posed)) {
    const size_t length = strcspn(list, ",");
    const Profile *row = profiles;
    while (strlen(row->key) != length || strncmp(row->key, list, length)) {
      if (++row == profiles + LENGTH(profiles)) abort();
    }
    posed[posed_count++] = row;
    list += length + (list[length] == ',');
  }
  if (posed_count == 1 && !is_gpu(posed[0])) plain = posed[0], posed_count = 0;
}

static int is_posed(handle object) {
  return (uintptr_t)object - (uintptr_t)posed < sizeof posed;
}

/* Of a platform or a device. */
static const Profile *profile_of(handle object) {
  return is_posed(object) ? *(const Profile **)object : plain;
}
