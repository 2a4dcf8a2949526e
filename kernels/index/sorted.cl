// Scatters a long list of indices that has been sorted stably. The work-item at the start of a run
// of equal indices applies the whole run, in the list's own order.

kernel void scatter_sorted(ARGUMENTS) {
  APPLY_OFFSETS;
  FOR_ITEM_TASKS(task) {
    const uint first = task / p.lines;
    const uint3 cells = locate(&p.shape, 0, task - first * p.lines);
#define SAME_INDEX(i) (indices[cells.z + (i)] == indices[cells.z + first])
    if (first > 0 && SAME_INDEX(first - 1)) continue;
    const uint position = CHECKED_POSITION(indices[cells.z + first], p.size);
    if (position == p.size) continue;

    global scalar *there = indexed + cells.x + (size_t)position * p.stride;
    global const scalar *here = listed + cells.y;
    scalar value = *there;
    for (uint i = first; i < p.length && SAME_INDEX(i); i++) {
      const scalar term = here[(size_t)order[cells.z + i] * p.step];
      value = ADDS ? plus(value, term) : term;
    }
    *there = value;
  }
}
