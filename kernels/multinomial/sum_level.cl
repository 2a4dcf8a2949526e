// Sums one level of the tree from the one below.
kernel void sum_level(ARGUMENTS) {
  APPLY_OFFSETS;
  const Level l = p.level;
  const uint size = LEVEL_SIZE(l.length, l.number), below = LEVEL_SIZE(l.length, l.number - 1);
  global const scalar *terms = l.number == 1 ? weights : tree + l.start - l.rows * below;

  FOR_ITEM_TASKS(node) {
    const uint row = node / size, first = (node - row * size) * FAN;
    scalar sum = 0.0f;
    for (uint i = first; i < min(first + FAN, below); i++) {
      const scalar term = terms[row * below + i];
      sum += term >= 0.0f ? term : NAN;
    }
    tree[l.start + node] = sum;
  }
}
