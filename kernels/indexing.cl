// Gather and scatter. Operands, in the order of an Axis's strides: the tensor that the indices
// point into, the tensor that has their shape, and the indices. The host defines MODE.

#define GATHER 0
#define ASSIGN 1
#define ADD 2

typedef struct {
  uint offsets[3];
  uint size, stride;     // of the indexed dimension
  uint is_integer, op;
  uint width;            // elements that share an index and move together
  uint lines, parts, part_size, share;
  Axis ordered;          // the loop whose order matters, because its indices may repeat
  Shape shape;           // the other loops
} Parameters;

// A task walks `ordered` for one run of a line, and applies the indices that fall into its
// part of the indexed dimension. So no two tasks write one cell, and sums are reproducible.
kernel void move_indexed(const Parameters p, global float *indexed, global float *listed,
                         global const float *indices, global uint *fault) {
  const Axis inner = p.shape.axes[0];
  const uint runs_per_row = (inner.size + p.width - 1) / p.width;

  FOR_ITEM_TASKS(task, p.lines * p.parts, p.share) {
    const uint part = task / p.lines, line = task - part * p.lines;
    const uint row = line / runs_per_row, column = (line - row * runs_per_row) * p.width;
    const uint n = min(inner.size - column, p.width);
    uint3 cells = locate(&p.shape, 1, row) + (uint3)(p.offsets[0], p.offsets[1], p.offsets[2]) +
                  column * (uint3)(inner.strides[0], inner.strides[1], inner.strides[2]);

    for (uint step = 0; step < p.ordered.size; step++) {
      const uint position = checked_position(indices[cells.z], p.is_integer, p.size, fault, p.op);
      global float *there = indexed + cells.x + (size_t)position * p.stride,
                   *here = listed + cells.y;
      cells += (uint3)(0, p.ordered.strides[1], p.ordered.strides[2]);

      const bool found = position < p.size;
      if (MODE != GATHER && !(found && position - part * p.part_size < p.part_size)) continue;
      if (p.width == 1) {
        if (MODE == GATHER) *here = found ? *there : 0.0f;
        if (MODE != GATHER) *there = MODE == ADD ? *there + *here : *here;
        continue;
      }
      for (size_t i = 0; i < n; i += WIDTH) {
        global float *in_indexed = there + i * inner.strides[0],
                     *in_listed = here + i * inner.strides[1];
        if (MODE == GATHER) {
          store(found ? load(in_indexed, inner.strides[0], n - i) : ZERO, in_listed,
                inner.strides[1], n - i);
        } else {
          real value = load(in_listed, inner.strides[1], n - i);
          if (MODE == ADD) value += load(in_indexed, inner.strides[0], n - i);
          store(value, in_indexed, inner.strides[0], n - i);
        }
      }
    }
  }
}
