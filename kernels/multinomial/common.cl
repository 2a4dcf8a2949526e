// Draws categories from contiguous rows of weights. `noise` is uniform in [0, 1), in steps of
// 2^-24. A bad weight is recorded for the host, and the draws stay in range.

INLINE bool is_weight(scalar x) { return x >= 0.0f && x < INFINITY; }

// With replacement, a draw descends a tree of sums, with new noise at each level. So even a tiny
// weight among millions gets its due, and a zero gets nothing.

#define FAN (1u << FAN_BITS)
#define LEVEL_SIZE(length, level) ((((length) - 1) >> FAN_BITS * (level)) + 1)
