/* Buffers. The posed GPUs share one count of "resident bytes". */

/* Gives a buffer its memory, if it has none yet. Returns the status to fail with, or zero. */
static int make_resident(Object *buffer) {
  if (buffer->is_resident || buffer->is_pinned || !is_gpu(buffer->profile)) return 0;
  const char *free_mb = getenv("FAKE_FREE_MB");
  const u64 room = free_mb ? atol(free_mb) * MB : buffer->profile->global_memory;
  if (fake_count("resident bytes") + buffer->size > room) {
    tally("refusals", 1);
    return ALLOCATION_FAILURE;
  }
  buffer->is_resident = 1;
  tally("resident bytes", buffer->size);
  return 0;
}

handle clCreateBuffer(handle context, u64 flags, size_t size, void *host, int *result) {
  ENTER_CREATING();
  const Profile *profile = find(context)->profile;
  Object buffer = {.kind = BUFFER, .profile = profile, .size = size};
  buffer.is_pinned = (flags & MEMORY_ON_HOST) != 0;
  if (is_gpu(profile) && size > profile->allocation) return refuse(result, INVALID_BUFFER_SIZE);
  const int status = profile->is_lazy && !(flags & MEMORY_FROM_HOST) ? 0 : make_resident(&buffer);
  if (status) return refuse(result, status);
  return adopt(REAL(clCreateBuffer)(context, flags, size, host, result), buffer);
}

static void free_memory(const Object *buffer) {
  if (buffer->is_resident) tally("resident bytes", -(long)buffer->size);
  if (buffer->size == GARBAGE && is_due(SHORT)) has_struck = 1;
}

RELEASE(clReleaseMemObject, free_memory(find(object)))
FORWARD(clSetMemObjectDestructorCallback, (handle buffer, void *notify, void *data),
        buffer, notify, data)

static int pins(const Object *buffer, const void *address) {
  return buffer->is_pinned && buffer->mapping &&
         (uintptr_t)address - (uintptr_t)buffer->mapping < buffer->size;
}
