// Interprets a group of element-wise operations. All instructions run on one short segment before
// the next begins, so that their results meet in the cache. The host defines OPERATIONS, with a
// `CASE` for each.

// Fused and interpreted results must be equal to the bit.
#pragma OPENCL FP_CONTRACT OFF

// Where a segment's scalars lie side by side. A mask of zero repeats the first vector.
typedef struct {
  global scalar *start;
  size_t mask;
} Run;

// Each is called from several cases, and is long.
#if !IS_INTEGER
#define DEFINE_OUTLINED(function) \
  OUTLINE vector outlined_##function(vector x) { return function(x); }
DEFINE_OUTLINED(log)
DEFINE_OUTLINED(log1p)
#undef log
#undef log1p
#define log outlined_log
#define log1p outlined_log1p
#endif

#define INPUT(k) load_whole(inputs[k].start + (i & inputs[k].mask))
#define CASE(code, value)                                                                    \
  case code:                                                                                 \
    PLAIN_LOOP for (size_t i = 0; i < n; i += WIDTH) {                                       \
      const vector a = INPUT(0), b = INPUT(1), c = INPUT(2), d = INPUT(3), e = INPUT(4);     \
      store_whole(value, out + i);                                                           \
    }                                                                                        \
    break;

OUTLINE void run_instruction(global const uchar *instruction, const Run *runs, size_t n) {
  global scalar *out = runs[instruction[1]].start;
  Run inputs[5];
#pragma unroll
  for (int k = 0; k < 5; k++) inputs[k] = runs[instruction[2 + k]];
  switch (instruction[0]) { OPERATIONS }
}

// Copies between a view that no vector loop can walk and its place in the scratch memory.
OUTLINE void stage_in(global scalar *to, uint type, global const uchar *buffer, size_t cell,
                      uint stride, uint n) {
#define STAGE_IN(number, element)                                                     \
  case number:                                                                        \
    PLAIN_LOOP for (; i + WIDTH <= n; i += WIDTH) {                                   \
      store_whole(convert_vector(load_whole((global const element *)buffer + cell + i)), to + i); \
    }                                                                                 \
    break;
  uint i = 0;
  if (stride == 1) {
    switch (type) { EACH_INTEGER_TYPE(STAGE_IN) }
  }
  if (type == OWN_TYPE) {
    global const scalar *from = (global const scalar *)buffer + cell;
    PLAIN_LOOP for (; i < n; i += WIDTH) {
      store_whole(load(from + (size_t)i * stride, stride, n - i), to + i);
    }
    return;
  }
  PLAIN_LOOP for (; i < n; i++) to[i] = read_as(type, buffer, cell + (size_t)i * stride);
  // The spare lanes get ordinary numbers.
  PLAIN_LOOP for (; i % WIDTH != 0; i++) to[i] = to[n - 1];
}

OUTLINE void stage_out(global const scalar *from, uint type, global uchar *buffer, size_t cell,
                       uint stride, uint n) {
  if (type == OWN_TYPE) {
    global scalar *to = (global scalar *)buffer + cell;
    PLAIN_LOOP for (size_t i = 0; i < n; i += WIDTH) {
      store(load_whole(from + i), to + i * stride, stride, n - i);
    }
  } else {
    PLAIN_LOOP for (size_t i = 0; i < n; i++) write_as(type, from[i], buffer, cell + i * stride);
  }
}

// Asks for some cache lines of a later segment, in each view that is used where it lies.
INLINE void fetch_ahead(const Run *runs, uint views, uint staged, uint first, uint count) {
  PLAIN_LOOP for (uint v = 0; v < views; v++) {
    if (staged >> v & 1) continue;
    global const scalar *later = runs[v].start + 2 * SEGMENT;
    PLAIN_LOOP for (uint i = first; i < min(first + count, (uint)(SEGMENT / LINE)); i++) {
      PREFETCH(later + i * LINE);
    }
  }
}

STAGE(run_map, MapStage) {
  UNPACK_MAP(s);
  Run runs[256];
  size_t cells[MAX_VIEWS];
  PLAIN_LOOP for (uint i = 0; i < s->numbers; i++) {
    runs[view_count + i] = (Run){part->scratch + view_count * SEGMENT + i * WIDTH, 0};
    store_whole((vector)(numbers[i]), runs[view_count + i].start);
  }

  // Otherwise memory would idle through all instructions but the first to use a view.
  const bool is_streamed = s->segment == SEGMENT && s->count >= 1 << 19;
  const uint share = (SEGMENT / LINE + s->instructions - 1) / s->instructions;
  const uint end = min((ulong)part->end * s->per_row, (ulong)s->count);
  for (uint at = min((ulong)part->begin * s->per_row, (ulong)end), n; at < end; at += n) {
    uint counters[32], rest = at;
    PLAIN_LOOP for (uint loop = 0; loop < loops; loop++) {
      const uint outer = loop + 1 < loops ? rest / sizes[loop] : 0;
      counters[loop] = rest - outer * sizes[loop];
      rest = outer;
    }
    // Whole vectors are used where they lie. What is left of a row is a segment of its own.
    n = min(min(end - at, sizes[0] - counters[0]), s->segment);
    const bool is_whole = n >= WIDTH;
    if (is_whole) n -= n % WIDTH;

    uint staged = 0;
    PLAIN_LOOP for (uint v = 0; v < view_count; v++) {
      global const uint *view = views + v * view_words;
      global uchar *buffer = part->buffers[view[VIEW_BUFFER]];
      const uint type = view[VIEW_TYPE], stride = view[VIEW_STRIDES];
      size_t cell = view[VIEW_OFFSET];
      PLAIN_LOOP for (uint loop = 0; loop < loops; loop++) {
        cell += (size_t)counters[loop] * view[VIEW_STRIDES + loop];
      }
      if (is_whole && stride == 1 && type == OWN_TYPE) {
        runs[v] = (Run){(global scalar *)buffer + cell, -1};
        continue;
      }
      runs[v] = (Run){part->scratch + v * SEGMENT, stride == 0 ? 0 : -1};
      cells[v] = cell;
      staged |= 1u << v;
      if (stride == 0 && type == OWN_TYPE) {
        store_whole((vector)(((global const scalar *)buffer)[cell]), runs[v].start);
      } else if (view[VIEW_IS_READ]) {
        stage_in(runs[v].start, type, buffer, cell, stride, stride == 0 ? 1 : n);
      }
    }

    PLAIN_LOOP for (uint i = 0; i < s->instructions; i++) {
      if (is_streamed) fetch_ahead(runs, view_count, staged, i * share, share);
      global const uchar *instruction = instructions + 8 * i;
      run_instruction(instruction, runs, n);
      const uint v = instruction[1];
      if (!(staged >> v & 1)) continue;
      global const uint *view = views + v * view_words;
      global uchar *buffer = part->buffers[view[VIEW_BUFFER]];
      const uint type = view[VIEW_TYPE], stride = view[VIEW_STRIDES];
      stage_out(runs[v].start, type, buffer, cells[v], stride, n);
      // Later instructions must see the result as its own type rounded it.
      if (type != OWN_TYPE && i + 1 < s->instructions) {
        stage_in(runs[v].start, type, buffer, cells[v], stride, n);
      }
    }
  }
}
