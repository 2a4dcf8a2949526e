/* Queues, commands and events. They keep these counts:
 *
 *   "waits"              blocking transfers and maps of device memory, and calls of clFinish
 *   "unflushed"          commands that a GPU would not yet have started on
 *   "starving waits"     waits and pauses while another queue held such commands
 *   "work-items"         of all launches
 *   "pinned bytes"       written from pinned memory, and "pageable bytes" from any other
 *   "overlapping bytes"  written through a queue that launches nothing
 */

static FILE *launch_log;

handle clCreateCommandQueue(handle context, handle device, u64 options, int *result) {
  ENTER_CREATING();
  return adopt(REAL(clCreateCommandQueue)(context, real_device(device), options, result),
               (Object){.kind = QUEUE, .profile = profile_of(device)});
}

static void note_flush(Object *queue) {
  if (!queue) return;
  tally("unflushed", queue->flushed - queue->commands);
  queue->flushed = queue->commands;
}

static void note_wait(handle queue) {
  note_flush(find(queue));
  if (fake_count("unflushed") > 0) tally("starving waits", 1);
}

RELEASE(clReleaseCommandQueue, note_flush(find(object)))
RELEASE(clReleaseEvent, )

typedef struct {
  Object *queue;
  /* With which it is refused, or zero. */
  int status;
  enum fate fate;
} Command;

/* Decides what becomes of a command that uses these buffers. */
static Command admit(const char *function, handle queue, const handle *buffers, size_t count,
                     u32 waits, const handle *wait_list) {
  Command command = {find(queue), enter(function), RUNS};
  if (!command.status && is_due(SHORT)) command.status = failing_status, tally("refusals", 1);
  for (size_t i = 0; i < count && !command.status; i++) {
    command.status = make_resident(find(buffers[i]));
  }
  /* On a GPU, a command that awaits an unflushed one of another queue may wait for ever. */
  for (u32 i = 0; i < waits && !command.status; i++) {
    const Object *awaited = find(wait_list[i]), *other = find(awaited->queue);
    if (other && other != command.queue && awaited->number > other->flushed) {
      command.status = INVALID_EVENT_WAIT_LIST;
    }
  }
  if (!command.status) command.fate = fate_on(command.queue->profile);
  return command;
}

/* Stands in for a command that does not run, so that its event is a real one. */
static int skip(Command command, u32 blocks, EVENTS) {
  int clEnqueueMarkerWithWaitList(handle queue, EVENTS), clFinish(handle queue);
  if (blocks && command.fate == IS_DROPPED) return waited(REAL(clFinish)(command.queue->own));
  const int status = REAL(clEnqueueMarkerWithWaitList)(command.queue->own, waits, wait_list, event);
  return status || !blocks ? status : REAL(clFinish)(command.queue->own);
}

/* Passes on the status of the real call. */
static int queued(Command command, int status, u32 blocks, handle *event) {
  if (status) return status;
  const Object facts = {.kind = EVENT, .profile = command.queue->profile,
                        .queue = command.queue->own, .number = ++command.queue->commands,
                        .failure = command.fate == FAILS_QUIETLY ? failing_status : 0};
  if (event) adopt(*event, facts);
  tally("unflushed", 1);
  if (blocks) tally("waits", 1), note_wait(command.queue->own);
  return 0;
}

/* The end of a function that has admitted `command`. */
#define ENQUEUE(runs, blocks, real_call)                                                     \
  if (command.status) return command.status;                                                 \
  const int outcome =                                                                        \
      command.fate == RUNS && (runs) ? real_call : skip(command, blocks, waits, wait_list, event); \
  return queued(command, outcome, blocks, event)

static int launch_problem(const Object *kernel, u32 rank, const size_t *offset, const size_t *global,
                          const size_t *local) {
  const Profile *profile = kernel->profile;
  size_t group = 1;
  for (u32 i = 0; i < rank; i++) {
    if (global[i] == 0 || global[i] + (offset ? offset[i] : 0) > UINT32_MAX) {
      return INVALID_GLOBAL_WORK_SIZE;
    }
    if (local && (local[i] == 0 || global[i] % local[i])) return INVALID_WORK_GROUP_SIZE;
    if (local) group *= local[i];
  }
  if (group > profile->kernel_group) return INVALID_WORK_GROUP_SIZE;
  if (holds(kernel, "FAKE_REFUSE")) return OUT_OF_RESOURCES;
  u64 local_memory = arguments.local_bytes;
  if (!is_dry) {
    REAL(clGetKernelWorkGroupInfo)(INNER(kernel->own), working_device, KERNEL_LOCAL_MEMORY, 8,
                                   &local_memory, NULL);
  }
  const int fits =
      local_memory <= profile->local_memory && arguments.bytes <= profile->parameter_bytes;
  return fits ? 0 : OUT_OF_RESOURCES;
}

static void note_launch(const Object *kernel, Object *queue, size_t items, size_t group) {
  char text[32];
  snprintf(text, sizeof text, "%zu\n", group);
  write_out(kernel, "group", text);
  snprintf(text, sizeof text, "%zu\n", arguments.local_bytes);
  write_out(kernel, "local", text);
  if (launch_log) fprintf(launch_log, "%s\n", kernel->name), fflush(launch_log);
  tally("work-items", items);
  queue->has_launched = 1;
}

int clEnqueueNDRangeKernel(handle queue, handle own, u32 rank, const size_t *offset,
                           const size_t *global, const size_t *local, EVENTS) {
  const Object *kernel = find(own);
  Command command =
      admit(__func__, queue, arguments.buffers, arguments.buffer_count, waits, wait_list);
  if (!command.status && is_gpu(kernel->profile)) {
    command.status = launch_problem(kernel, rank, offset, global, local);
  }
  if (!command.status) note_launch(kernel, command.queue, global[0], local ? local[0] : 0);
  ENQUEUE(!is_dry && !holds(kernel, "FAKE_SKIP"), 0,
          launch(queue, own, rank, offset, global, local, waits, wait_list, event));
}

#define TRANSFER handle queue, handle buffer, u32 blocks, size_t at, size_t size, void *host, EVENTS

int clEnqueueReadBuffer(TRANSFER) {
  const Command command = admit(__func__, queue, &buffer, 1, waits, wait_list);
  if (size == 0) return INVALID_VALUE;
  ENQUEUE(1, blocks,
          REAL(clEnqueueReadBuffer)(queue, buffer, blocks, at, size, host, waits, wait_list, event));
}

int clEnqueueWriteBuffer(TRANSFER) {
  const Command command = admit(__func__, queue, &buffer, 1, waits, wait_list);
  if (size == 0) return INVALID_VALUE;
  if (!command.status && is_gpu(command.queue->profile)) {
    tally(any_object(pins, host) ? "pinned bytes" : "pageable bytes", size);
    if (!command.queue->has_launched) tally("overlapping bytes", size);
  }
  ENQUEUE(1, blocks,
          REAL(clEnqueueWriteBuffer)(queue, buffer, blocks, at, size, host, waits, wait_list, event));
}

int clEnqueueCopyBuffer(handle queue, handle from, handle to, size_t from_at, size_t to_at,
                        size_t size, EVENTS) {
  const Command command = admit(__func__, queue, (handle[]){from, to}, 2, waits, wait_list);
  ENQUEUE(1, 0,
          REAL(clEnqueueCopyBuffer)(queue, from, to, from_at, to_at, size, waits, wait_list, event));
}

int clEnqueueFillBuffer(handle queue, handle buffer, const void *pattern, size_t length, size_t at,
                        size_t size, EVENTS) {
  const Command command = admit(__func__, queue, &buffer, 1, waits, wait_list);
  ENQUEUE(1, 0,
          REAL(clEnqueueFillBuffer)(queue, buffer, pattern, length, at, size, waits, wait_list, event));
}

void *clEnqueueMapBuffer(handle queue, handle own, u32 blocks, u64 flags, size_t at, size_t size,
                         EVENTS, int *result) {
  const Command command = admit(__func__, queue, &own, 1, waits, wait_list);
  if (command.status) return refuse(result, command.status);
  if (command.fate == IS_DROPPED) return refuse(result, waited(0));
  Object *buffer = find(own);
  buffer->mapping =
      REAL(clEnqueueMapBuffer)(queue, own, blocks, flags, at, size, waits, wait_list, event, result);
  /* Pinned memory is the host's, so its map need not wait for any kernel of another queue. */
  const int is_wait = blocks && (!buffer->is_pinned || command.queue->has_launched);
  if (buffer->mapping) queued(command, 0, is_wait, event);
  if (blocks) note_flush(command.queue);
  return buffer->mapping;
}

/* It always runs, because the real driver must see the mapping end. */
int clEnqueueUnmapMemObject(handle queue, handle buffer, void *address, EVENTS) {
  const Command command = {find(queue), enter(__func__), RUNS};
  ENQUEUE(1, 0, REAL(clEnqueueUnmapMemObject)(queue, buffer, address, waits, wait_list, event));
}

int clFlush(handle queue) {
  ENTER();
  note_flush(find(queue));
  return REAL(clFlush)(queue);
}

int clFinish(handle queue) {
  const int status = enter(__func__);
  tally("waits", 1), note_wait(queue);
  const int finished = waited(REAL(clFinish)(queue));
  return status ? status : finished;
}

/* It takes one event. */
int clWaitForEvents(u32 count, const handle *events) {
  ENTER();
  const Object *awaited = find(events[0]);
  note_wait(awaited->queue);
  const int status = waited(REAL(clWaitForEvents)(count, events));
  return !status && awaited->failure ? AWAITED_EVENT_FAILED : status;
}

int clGetEventInfo(handle event, QUERY) {
  ENTER();
  const int status = REAL(clGetEventInfo)(event, key, size, value, needed);
  if (!status && value && key == EVENT_STATUS && *(int *)value == 0) {
    *(int *)value = find(event)->failure;
  }
  return status;
}

int clGetEventProfilingInfo(handle event, QUERY) {
  ENTER();
  const char *duration = key == PROFILING_END ? getenv("FAKE_DURATION") : NULL;
  const int status =
      REAL(clGetEventProfilingInfo)(event, duration ? PROFILING_START : key, size, value, needed);
  if (status || !value) return status;
  u64 *time = value;
  if (duration) *time += atol(duration);
  if (find(event)->profile->counts_ticks) *time = *time / 125 * 3;
  return 0;
}
