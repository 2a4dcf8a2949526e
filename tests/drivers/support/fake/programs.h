/* Programs and kernels. The handles are the fake's own, since the real program can be made only once
 * the options are known, and a dry run has none. */

/* The real object, in the cell that a handle points to. */
#define INNER(own) (*(handle *)(own))

/* The cell holds the real object, and then the context. */
static handle wrap(handle inner, handle context, Object facts, int *result) {
  handle *cell = malloc(2 * sizeof(handle));
  cell[0] = inner, cell[1] = context;
  if (result) *result = 0;
  return adopt(cell, facts);
}

#define RELEASE_WRAPPED(name)                                 \
  int name(handle own) {                                      \
    const int status = enter(#name);                          \
    const int released = INNER(own) ? REAL(name)(INNER(own)) : 0; \
    forget(own), free(own);                                   \
    return status ? status : released;                        \
  }

RELEASE_WRAPPED(clReleaseProgram)
RELEASE_WRAPPED(clReleaseKernel)

/* A program has one text. */
handle clCreateProgramWithSource(handle context, u32 n, char **texts, size_t *sizes, int *result) {
  ENTER_CREATING();
  char *source = strndup(texts[0], sizes[0]);
  const Object program = {.kind = PROGRAM, .profile = find(context)->profile, .source = source};
  return wrap(NULL, context, program, result);
}

handle clCreateProgramWithBinary(handle context, u32 n, handle *devices, size_t *sizes, char **codes,
                                 int *each, int *result) {
  ENTER_CREATING();
  if (is_dry) return refuse(result, INVALID_VALUE);
  handle device = real_device(devices[0]);
  handle inner = REAL(clCreateProgramWithBinary)(context, n, &device, sizes, codes, each, result);
  const Object program = {.kind = PROGRAM, .profile = find(context)->profile};
  return inner ? wrap(inner, context, program, result) : NULL;
}

/* Whether a word of the code, outside comments, starts with `prefix`. */
static int mentions(const char *code, const char *prefix) {
  for (const char *at = code; at && *at; at++) {
    if (!strncmp(at, "//", 2)) at = strchr(at, '\n');
    if (!at) break;
    if ((at == code || !is_word(at[-1])) && !strncmp(at, prefix, strlen(prefix))) return 1;
  }
  return 0;
}

static int holds(const Object *object, const char *variable) {
  return getenv(variable) && object->source && strstr(object->source, getenv(variable));
}

static int needs_other_device(const Object *program) {
  static const char *const doubles[] = {"double ", "double)",  "double2",       "double4",
                                        "double8", "double16", "convert_double"};
  static const char *const newer[] = {"cl_khr_", "sub_group_", "work_group_", "atom_", "atomic_fetch_"};
  const Profile *profile = program->profile;
  int found = !strcmp(profile->c_version, "1.1") && mentions(program->source, "static ");
  for (size_t i = 0; i < LENGTH(doubles) && !has_doubles(profile); i++) {
    found |= mentions(program->source, doubles[i]);
  }
  for (size_t i = 0; i < LENGTH(newer) && !*profile->extensions; i++) {
    found |= mentions(program->source, newer[i]);
  }
  return found;
}

static int build_problem(const Object *program, int rounds_correctly) {
  const Profile *profile = program->profile;
  if (holds(program, "FAKE_REJECT")) return BUILD_PROGRAM_FAILURE;
  if (!is_gpu(profile)) return 0;
  const int is_newer =
      strstr(program->options, "-cl-std=CL2") || strstr(program->options, "-cl-std=CL3");
  if (is_newer && profile->version[0] == '1') return INVALID_BUILD_OPTIONS;
  if (rounds_correctly && !profile->can_round_correctly) return INVALID_BUILD_OPTIONS;
  const int knows_nvidias = strstr(profile->extensions, "cl_nv_compiler_options") != NULL;
  if (strstr(program->options, " -cl-nv-") && !knows_nvidias) return INVALID_BUILD_OPTIONS;
  return needs_other_device(program) ? BUILD_PROGRAM_FAILURE : 0;
}

int clBuildProgram(handle own, u32 n, handle *devices, const char *options, void *notify, void *data) {
  ENTER();
  Object *program = find(own);
  const Profile *profile = program->profile;
  program->options = strdup(options ? options : "");
  const int rounds_correctly = strstr(program->options, "-correctly-rounded-divide-sqrt") != NULL;
  int status = build_problem(program, rounds_correctly);
  if (status || is_dry) return status;
  if (program->source) {
    const int errs = profile->errs != NEVER && !rounds_correctly;
    char *text = errs ? with_errors(program->source, profile->errs) : strdup(program->source);
    INNER(own) = REAL(clCreateProgramWithSource)(((handle *)own)[1], 1, &text, NULL, &status);
    free(text);
    if (status) return status;
  }
  char all[1024];
  /* NVIDIA's own options come last, and the real driver would refuse them. */
  const char *nvidias = strstr(program->options, " -cl-nv-");
  const int length = nvidias ? nvidias - program->options : (int)strlen(program->options);
  snprintf(all, sizeof all, "%.*s%s", length, program->options,
           profile->flushes_denormals ? " -cl-denorms-are-zero" : "");
  handle device = real_device(devices[0]);
  return REAL(clBuildProgram)(INNER(own), n, &device, all, notify, data);
}

int clGetProgramInfo(handle own, QUERY) {
  ENTER();
  return INNER(own) ? REAL(clGetProgramInfo)(INNER(own), key, size, value, needed) : INVALID_VALUE;
}

int clGetProgramBuildInfo(handle own, handle device, QUERY) {
  ENTER();
  if (!INNER(own)) return TEXT("");
  return REAL(clGetProgramBuildInfo)(INNER(own), real_device(device), key, size, value, needed);
}

/* Writes one of a kernel's files into FAKE_SOURCES. */
static void write_out(const Object *kernel, const char *extension, const char *text) {
  if (!getenv("FAKE_SOURCES") || !kernel->source) return;
  unsigned long long digest = 0xCBF29CE484222325;
  for (const char *at = kernel->source; *at; at++) digest = (digest ^ *at) * 0x100000001B3;
  char path[4096];
  snprintf(path, sizeof path, "%s/%s-%016llx.%s", getenv("FAKE_SOURCES"), kernel->name, digest,
           extension);
  FILE *file = fopen(path, "w");
  if (!file) abort();
  fputs(text, file), fclose(file);
}

handle clCreateKernel(handle own, const char *name, int *result) {
  ENTER_CREATING();
  const Object *program = find(own);
  const handle inner = is_dry ? NULL : REAL(clCreateKernel)(INNER(own), name, result);
  if (!is_dry && !inner) return NULL;
  const Object kernel = {.kind = KERNEL, .profile = program->profile, .name = strdup(name),
                         .source = copy_of(program->source)};
  write_out(&kernel, "cl", program->source);
  write_out(&kernel, "options", program->options);
  return wrap(inner, NULL, kernel, result);
}

int clGetKernelWorkGroupInfo(handle own, handle device, QUERY) {
  ENTER();
  const Profile *profile = profile_of(device);
  if (key == KERNEL_GROUP_SIZE && is_gpu(profile)) return NUMBER(size_t, profile->kernel_group);
  if (key == KERNEL_GROUP_SIZE && profile->answers == ZEROS) return NUMBER(size_t, 0);
  if (key == KERNEL_GROUP_SIZE && profile->answers == ALL_ONES) return NUMBER(size_t, SIZE_MAX);
  if (key == KERNEL_GROUP_SIZE && is_dry) return NUMBER(size_t, 256);
  if (profile->answers == NO_ANSWERS || is_dry) return INVALID_VALUE;
  return REAL(clGetKernelWorkGroupInfo)(INNER(own), real_device(device), key, size, value, needed);
}

/* Of the launch being prepared, whose arguments arrive in order. */
static _Thread_local struct {
  size_t bytes, local_bytes, buffer_count;
  handle buffers[256];
} arguments;

int clSetKernelArg(handle own, u32 index, size_t size, const void *value) {
  ENTER();
  const size_t bytes = value ? size : sizeof(handle), alignment = bytes == 8 ? 8 : 4;
  if (index == 0) arguments.bytes = arguments.local_bytes = arguments.buffer_count = 0;
  if (!value) arguments.local_bytes += size;
  arguments.bytes = (arguments.bytes + alignment - 1) / alignment * alignment + bytes;
  handle buffer = NULL;
  if (value && size == sizeof buffer) memcpy(&buffer, value, size);
  if (find(buffer) && arguments.buffer_count < LENGTH(arguments.buffers)) {
    arguments.buffers[arguments.buffer_count++] = buffer;
  }
  return is_dry ? 0 : REAL(clSetKernelArg)(INNER(own), index, size, value);
}
