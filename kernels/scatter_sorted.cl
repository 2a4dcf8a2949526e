// Scatters a long list of indices that has been sorted stably. The work-item at the start of a run
// of equal indices applies the whole run, in the list's own order. The host defines ADD.
//
// Operands, in the order of an Axis's strides: the tensor that the indices point into, the tensor
// that has their shape, and the sorted rows.

typedef struct {
  uint offsets[2];
  uint size, stride;  // of the indexed dimension
  uint length, step;  // of the list, and its stride in `listed`
  uint lines, op, share;
  Shape shape;  // the other dimensions
} Parameters;

// `indices` are integers counted from 1, and `order` has their places in the list.
kernel void scatter_sorted(const Parameters p, global float *indexed, global const float *listed,
                           global const uint *indices, global const uint *order,
                           global uint *fault) {
  FOR_ITEM_TASKS(task, p.lines * p.length, p.share) {
    const uint first = task / p.lines;
    const uint3 cells = locate(&p.shape, 0, task - first * p.lines);
    global const uint *row = indices + cells.z;
    const uint index = row[first];
    if (first > 0 && row[first - 1] == index) continue;
    const uint position = checked_position(as_float(index), true, p.size, fault, p.op);
    if (position == p.size) continue;

    global float *there = indexed + p.offsets[0] + cells.x + (size_t)position * p.stride;
    global const float *here = listed + p.offsets[1] + cells.y;
    float value = ADD ? *there : 0.0f;
    for (uint i = first; i < p.length && row[i] == index; i++) {
      const float term = here[(size_t)order[cells.z + i] * p.step];
      value = ADD ? value + term : term;
    }
    *there = value;
  }
}
