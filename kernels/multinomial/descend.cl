// Takes each draw from the top of the tree to a weight.
kernel void descend(ARGUMENTS) {
  APPLY_OFFSETS;
  FOR_ITEM_TASKS(draw) {
    const uint row = draw / p.draws;
    uint node = 0, start = p.top.start;
    scalar sum = tree[start + row];
    if (!is_weight(sum) || sum == 0.0f) REPORT_FAULT();

    for (uint level = p.top.number; level-- > 0;) {
      const uint size = LEVEL_SIZE(p.top.length, level), first = node * FAN;
      if (level > 0) start -= p.top.rows * size;
      global const scalar *terms = (level > 0 ? tree + start : weights) + row * size;
      const scalar target = noise[draw * p.top.number + level] * sum;
      scalar before = 0.0f;
      node = first;
      for (uint i = first; i < min(first + FAN, size); i++) {
        node = terms[i] > 0.0f && before <= target ? i : node;
        before += terms[i];
      }
      sum = terms[node];
    }
    positions[draw] = node;
  }
}
