// Draws categories from contiguous rows of weights. `noise` is uniform in [0, 1), in steps of
// 2^-24. A bad weight is recorded for the host, and the draws stay in range.

INLINE bool is_weight(float x) { return x >= 0.0f && x < INFINITY; }

// With replacement, a draw descends a tree of sums, with new noise at each level. So even a tiny
// weight among millions gets its due, and a zero gets nothing. The host defines FAN_BITS.

#define FAN (1u << FAN_BITS)
#define LEVEL_SIZE(length, level) ((((length) - 1) >> FAN_BITS * (level)) + 1)

typedef struct {
  uint offset, rows, length;
  uint level;  // that is summed, or the top one; the weights are level 0
  uint start;  // of that level in `tree`, which holds the levels one after another
  uint draws, op, share;
} Tree;

kernel void sum_level(const Tree p, global const float *weights, global float *tree) {
  const uint size = LEVEL_SIZE(p.length, p.level), below = LEVEL_SIZE(p.length, p.level - 1);
  global const float *terms = p.level == 1 ? weights + p.offset : tree + p.start - p.rows * below;

  FOR_ITEM_TASKS(node, p.rows * size, p.share) {
    const uint row = node / size, first = (node - row * size) * FAN;
    float sum = 0.0f;
    for (uint i = first; i < min(first + FAN, below); i++) {
      const float term = terms[row * below + i];
      sum += term >= 0.0f ? term : NAN;
    }
    tree[p.start + node] = sum;
  }
}

kernel void descend(const Tree p, global const float *weights, global const float *tree,
                    global const float *noise, global uint *positions, global uint *fault) {
  FOR_ITEM_TASKS(draw, p.rows * p.draws, p.share) {
    const uint row = draw / p.draws;
    uint node = 0, start = p.start;
    float sum = tree[start + row];
    if (!is_weight(sum) || sum == 0.0f) atomic_cmpxchg(fault, 0, p.op);

    for (uint level = p.level; level-- > 0;) {
      const uint size = LEVEL_SIZE(p.length, level), first = node * FAN;
      if (level > 0) start -= p.rows * size;
      global const float *terms = (level > 0 ? tree + start : weights + p.offset) + row * size;
      const float target = noise[draw * p.level + level] * sum;
      float before = 0.0f;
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

// Without replacement, each category waits an exponential time, shorter for a greater weight, and
// they are drawn in the order of arrival.

typedef struct {
  uint offset, pitch, count, op, share;
} Race;

// Gives the logarithms of the times.
kernel void time_arrivals(const Race p, global const float *weights, global const float *noise,
                          global float *times, global uint *fault) {
  FOR_ITEM_TASKS(i, p.count, p.share) {
    const float weight = weights[p.offset + i * p.pitch];
    if (!is_weight(weight)) atomic_cmpxchg(fault, 0, p.op);
    // The first arrivals have the least noise, so that is where it needs more bits.
    const float fine = (noise[2 * i + 1] + 0x1p-25f) * 0x1p-24f;
    const float unit = fmin(noise[2 * i] + fine, 0x1.fffffep-1f);
    times[i] = log(-log1p(-unit)) - log(weight);
  }
}

// A category of no weight never arrives.
kernel void expect_arrivals(const Race p, global const float *times, global uint *fault) {
  FOR_ITEM_TASKS(i, p.count, p.share) {
    if (times[p.offset + i * p.pitch] == INFINITY) atomic_cmpxchg(fault, 0, p.op);
  }
}
