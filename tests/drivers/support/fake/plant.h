/* Wrong results on request: of the words that a launch changes in a buffer, every fourth becomes
 * zero, which is safe even as a count or an index. The count "planted" has their number. */

static char *planted;

/* Names the kernel whose launches go wrong from now on. Null means none. */
void fake_plant(const char *name) { free(planted), planted = copy_of(name); }

int clEnqueueReadBuffer(handle, handle, u32, size_t, size_t, void *, EVENTS);
int clEnqueueWriteBuffer(handle, handle, u32, size_t, size_t, void *, EVENTS);

static u32 *words_of(handle queue, handle buffer) {
  const size_t size = find(buffer)->size;
  u32 *words = malloc(size);
  if (REAL(clEnqueueReadBuffer)(queue, buffer, 1, 0, size, words, 0, NULL, NULL)) abort();
  return words;
}

static void spoil(handle queue, handle buffer, const u32 *before) {
  u32 *after = words_of(queue, buffer);
  size_t size = find(buffer)->size, changes = 0;
  for (size_t i = 0; i < size / sizeof *after; i++) {
    if (after[i] && after[i] != before[i] && changes++ % 4 == 0) after[i] = 0;
  }
  tally("planted", (changes + 3) / 4);
  if (changes) REAL(clEnqueueWriteBuffer)(queue, buffer, 1, 0, size, after, 0, NULL, NULL);
  free(after);
}

int clEnqueueNDRangeKernel(handle, handle, u32, const size_t *, const size_t *, const size_t *, EVENTS);

/* The real launch. */
static int launch(handle queue, handle own, u32 rank, const size_t *offset, const size_t *global,
                  const size_t *local, EVENTS) {
  const size_t count = planted && !strcmp(find(own)->name, planted) ? arguments.buffer_count : 0;
  u32 *before[LENGTH(arguments.buffers)];
  for (size_t i = 0; i < count; i++) before[i] = words_of(queue, arguments.buffers[i]);
  const int status = REAL(clEnqueueNDRangeKernel)(queue, INNER(own), rank, offset, global, local,
                                                  waits, wait_list, event);
  for (size_t i = 0; i < count; i++) spoil(queue, arguments.buffers[i], before[i]), free(before[i]);
  return status;
}
