// Gather and scatter. Operands, in the order of an Axis's strides: the tensor that the indices
// point into, the tensor that has their shape, and the indices. The host defines MODE.

#define GATHER 0
#define ASSIGN 1
#define ADD 2

typedef struct {
  uint offsets[3];
  uint size, stride;     // of the indexed dimension
  uint is_integer, op;
  uint width;            // elements that share an index and move together: WIDTH or 1
  uint lines, parts, part_size, share;
  Axis ordered;          // the loop whose order matters, because its indices may repeat
  Shape shape;           // the other loops
} Parameters;

// A task walks `ordered` for one vector of a line, and applies the indices that fall into its
// part of the indexed dimension. So no two tasks write one cell, and sums are reproducible.
kernel void move_indexed(const Parameters p, global float *indexed, global float *listed,
                         global const float *indices, global uint *fault) {
  const Axis inner = p.shape.axes[0];
  const uint vectors_per_row = (inner.size + p.width - 1) / p.width;

  FOR_ITEM_TASKS(task, p.lines * p.parts, p.share) {
    const uint part = task / p.lines, line = task - part * p.lines;
    const uint row = line / vectors_per_row, column = (line - row * vectors_per_row) * p.width;
    const uint n = min(inner.size - column, p.width);
    uint3 cells = locate(&p.shape, 1, row) + (uint3)(p.offsets[0], p.offsets[1], p.offsets[2]) +
                  column * (uint3)(inner.strides[0], inner.strides[1], inner.strides[2]);

    for (uint step = 0; step < p.ordered.size; step++) {
      const uint position = checked_position(indices[cells.z], p.is_integer, p.size, fault, p.op);
      global float *there = indexed + cells.x + (size_t)position * p.stride,
                   *here = listed + cells.y;
      cells += (uint3)(0, p.ordered.strides[1], p.ordered.strides[2]);

      if (MODE == GATHER) {
        if (p.width == 1) {
          *here = position < p.size ? *there : 0.0f;
        } else {
          store(position < p.size ? load(there, inner.strides[0], n) : ZERO, here, inner.strides[1],
                n);
        }
      } else if (position < p.size && position - part * p.part_size < p.part_size) {
        if (p.width == 1) {
          *there = MODE == ADD ? *there + *here : *here;
        } else {
          real value = load(here, inner.strides[1], n);
          if (MODE == ADD) value += load(there, inner.strides[0], n);
          store(value, there, inner.strides[0], n);
        }
      }
    }
  }
}
