// Runs element-wise groups that do not depend on each other: see `src/device/bundle.rs`. A task is
// SHARE elements of one group. A work-item takes the same cells through all its instructions.

// The bits must be those of separate launches.
#pragma OPENCL FP_CONTRACT OFF

#define SHARE_BUFFER(i) buffers[i] = (global scalar *)buffer##i;
#define ROW_CASE(row, expression) \
  case row: result = expression; break;

// Null for a number.
#define START(operand) \
  (operand.buffer < MAX_BUFFERS ? buffers[operand.buffer] + operand.offset : (global scalar *)0)

INLINE scalar4 value_at(global const scalar *start, scalar number, uint cell, bool four) {
  if (!start) return (scalar4)(number);
  return four ? *(global const scalar4 *)(start + cell) : (scalar4)(start[cell]);
}

kernel void bundle(ARGUMENTS) {
  GUARD_LOADS;
  // In private memory, a table that is indexed by a variable would go to the stack.
  global scalar *local buffers[MAX_BUFFERS];
  if (MEMBER == 0) {
    EACH_BUFFER(SHARE_BUFFER)
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint task = get_group_id(0);
  global const Entry *entry = (global const Entry *)table;
  for (uint left = p.entries; left > 1; left -= left / 2) {
    if (entry[left / 2 - 1].end_task <= task) entry += left / 2;
  }
  const uint begin = (task - entry->first_task) * SHARE, end = min(begin + SHARE, entry->count);
  const uint fours = entry->aligned ? (end - begin) / 4 : 0, units = end - begin - 3 * fours;
  do {
    const Entry own = *entry;
    global scalar *out = START(own.out);
    global const scalar *first = START(own.inputs[0]), *second = START(own.inputs[1]);
    global const scalar *third = START(own.inputs[2]), *fourth = START(own.inputs[3]);
    for (uint unit = MEMBER; unit < units; unit += TEAM) {
      const bool four = unit < fours;
      const uint cell = begin + unit + 3 * min(unit, fours);
      const scalar4 a = value_at(first, own.inputs[0].number, cell, four);
      const scalar4 b = value_at(second, own.inputs[1].number, cell, four);
      const scalar4 c = value_at(third, own.inputs[2].number, cell, four);
      const scalar4 d = value_at(fourth, own.inputs[3].number, cell, four);
      scalar4 result = a;
      switch (own.row) { EACH_ROW(ROW_CASE) }
      if (four) {
        *(global scalar4 *)(out + cell) = result;
      } else {
        out[cell] = result.x;
      }
    }
  } while (!entry++->last);
}
