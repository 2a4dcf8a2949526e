// A few rows of out = alpha * a * b + beta * addend, by one work-group of a GPU. The operands are
// `out`, `addend`, `a` and `b`.
//
// The work-items form a grid: DEPTH_LANES along the depth, by the rest along the columns. Neighbours
// follow whichever is dense in `b`. Each sums a block of BLOCK x BLOCK results over its share of the
// depth, and then the shares are added. The order of the terms depends on none of that.

#define FOR_BLOCK(i) _Pragma("unroll") for (uint i = 0; i < BLOCK; i++)

INLINE void deliver(global const uint *stage, global const ProductStage *s, const Part *part,
                    size_t row, size_t column, scalar sum) {
  scalar earlier = 0;
  if (s->beta != 0.0f) earlier = s->beta * OPERAND(1)[row * s->addend.row + column * s->addend.column];
  OPERAND(0)[row * s->out.row + column * s->out.column] = fma(s->alpha, sum, earlier);
}

STAGE(run_product, ProductStage) {
  global const scalar *a = OPERAND(2), *b = OPERAND(3);
  const uint n = s->n, depth = s->k, end = min(part->end, s->m);
  const Steps a_steps = s->a, b_steps = s->b;
  // An outer product has nothing to add up.
  PLAIN_LOOP for (size_t row = part->begin; row < (depth == 1 ? end : 0); row++) {
    PLAIN_LOOP for (size_t column = MEMBER; column < n; column += TEAM) {
      deliver(stage, s, part, row, column, a[row * a_steps.row] * b[column * b_steps.column]);
    }
  }
  MEET;

  const uint depth_lanes = min(TEAM, (uint)DEPTH_LANES), column_lanes = TEAM / depth_lanes;
  const bool is_along_depth = b_steps.row < b_steps.column;
  const uint own_depth = is_along_depth ? MEMBER % depth_lanes : MEMBER / column_lanes;
  const uint own_column = is_along_depth ? MEMBER / depth_lanes : MEMBER % column_lanes;
  const uint width = BLOCK * column_lanes, results = BLOCK * width, panels = (n + width - 1) / width;
  const uint blocks = depth == 1 ? 0 : (sub_sat(end, part->begin) + BLOCK - 1) / BLOCK * panels;

  PLAIN_LOOP for (uint block = 0; block < blocks; block++) {
    const uint row = part->begin + block / panels * BLOCK, column = block % panels * width;
    // Rows and columns past the last repeat it.
    uint a_lines[BLOCK], b_lines[BLOCK];
    FOR_BLOCK(r) a_lines[r] = min(row + r, end - 1) * a_steps.row;
    FOR_BLOCK(c) b_lines[c] = min(column + c * column_lanes + own_column, n - 1) * b_steps.column;
    scalar sums[BLOCK][BLOCK] = {{0}};
#pragma unroll 4
    for (uint k = own_depth; k < depth; k += depth_lanes) {
      scalar x[BLOCK], y[BLOCK];
      FOR_BLOCK(r) x[r] = a[a_lines[r] + k * a_steps.column];
      FOR_BLOCK(c) y[c] = b[b_lines[c] + k * b_steps.row];
      FOR_BLOCK(r) FOR_BLOCK(c) sums[r][c] += x[r] * y[c];
    }

    // One more than `results` apart, against bank conflicts.
    local scalar *share = part->scratch + own_depth * (results + 1) + own_column;
    FOR_BLOCK(r) FOR_BLOCK(c) share[r * width + c * column_lanes] = sums[r][c];
    barrier(CLK_LOCAL_MEM_FENCE);
    PLAIN_LOOP for (uint i = MEMBER; i < results; i += TEAM) {
      scalar sum = 0;
      for (uint lane = 0; lane < depth_lanes; lane++) sum += part->scratch[lane * (results + 1) + i];
      const uint r = row + i / width, c = column + i % width;
      if (r < end && c < n) deliver(stage, s, part, r, c, sum);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
