// Interprets a group of element-wise operations on a GPU. A work-item takes an element through all
// instructions, and keeps its values in a column of local memory. The host defines OPERATIONS, with
// a `CASE` for each.

// Fused and interpreted results must be equal to the bit.
#pragma OPENCL FP_CONTRACT OFF

INLINE size_t cell_of(global const uint *view, global const uint *sizes, uint loops, uint element) {
  size_t cell = view[VIEW_OFFSET];
  PLAIN_LOOP for (uint loop = 0; loop < loops; loop++) {
    const uint outer = loop + 1 < loops ? element / sizes[loop] : 0;
    cell += (size_t)(element - outer * sizes[loop]) * view[VIEW_STRIDES + loop];
    element = outer;
  }
  return cell;
}

#define VALUE(i) part->scratch[(i) * columns + MEMBER]
#define INPUT(k) \
  (instruction[2 + k] < view_count ? VALUE(instruction[2 + k]) : numbers[instruction[2 + k] - view_count])
#define CASE(code, value) \
  case code: result = value; break;

STAGE(run_map, MapStage) {
  UNPACK_MAP(s);
  const uint columns = min(TEAM, SCRATCH_SCALARS / view_count);
  const uint end = MEMBER < columns ? min((ulong)part->end * s->per_row, (ulong)s->count) : 0;
  PLAIN_LOOP for (uint at = part->begin * s->per_row + MEMBER; at < end; at += columns) {
    PLAIN_LOOP for (uint v = 0; v < view_count; v++) {
      global const uint *view = views + v * view_words;
      VALUE(v) = view[VIEW_IS_READ] ? read_as(view[VIEW_TYPE], part->buffers[view[VIEW_BUFFER]],
                                              cell_of(view, sizes, loops, at))
                                    : 0;
    }
    PLAIN_LOOP for (uint i = 0; i < s->instructions; i++) {
      global const uchar *instruction = instructions + 8 * i;
      const scalar a = INPUT(0), b = INPUT(1), c = INPUT(2), d = INPUT(3), e = INPUT(4);
      scalar result = 0;
      switch (instruction[0]) { OPERATIONS }

      global const uint *view = views + instruction[1] * view_words;
      global uchar *buffer = part->buffers[view[VIEW_BUFFER]];
      const size_t cell = cell_of(view, sizes, loops, at);
      const uint type = view[VIEW_TYPE];
      write_as(type, result, buffer, cell);
      // Later instructions must see the result as its own type rounded it.
      VALUE(instruction[1]) = type == OWN_TYPE ? result : read_as(type, buffer, cell);
    }
  }
}
