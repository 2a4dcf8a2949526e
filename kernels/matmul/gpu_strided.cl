// The tiles of a GEMM on a GPU, for the loop in `gpu.cl`.

#if !CPU_TILES

// A factor as the tiles see it: `across` is its m or n dimension.
typedef struct {
  global const scalar *start;
  uint across_stride, k_stride, across_left;
  bool along_k;  // whether k is the denser dimension
  bool aligned;  // whether runs of four along the denser dimension can be read as a scalar4
} Factor;

INLINE Factor factor(global const scalar *start, uint across_stride, uint k_stride,
                     uint across_left) {
  const bool along_k = k_stride < across_stride;
  const bool aligned = min(k_stride, across_stride) == 1 && max(k_stride, across_stride) % 4 == 0 &&
                       (size_t)start % sizeof(scalar4) == 0;
  return (Factor){start, across_stride, k_stride, across_left, along_k, aligned};
}

// Reads this work-item's runs of the tile at depth `k0`. Elements outside the matrix are zero.
INLINE void fetch(scalar4 *runs, const uint width, Factor f, uint k0, uint depth) {
  FOR_RUNS(i) {
    const uint2 at = run_start(i, width, f.along_k) + (uint2)(k0, 0);
    const uint step = f.along_k ? f.k_stride : f.across_stride;
    const bool inside = at.x < depth && at.y < f.across_left;
    const uint left = !inside ? 0 : f.along_k ? depth - at.x : f.across_left - at.y;
    global const scalar *from = f.start + (inside ? at.x * f.k_stride + at.y * f.across_stride : 0);
    if (f.aligned && left >= 4) {
      runs[i] = *(global const scalar4 *)from;
    } else {
      runs[i] = (scalar4)(left > 0 ? from[0] : 0.0f, left > 1 ? from[step] : 0.0f,
                         left > 2 ? from[2 * step] : 0.0f, left > 3 ? from[3 * step] : 0.0f);
    }
  }
}

// As `fetch`, for a tile that is whole and aligned. `cells` are those of the runs at depth 0.
INLINE void fetch_whole(scalar4 *runs, const uint width, Factor f, const uint *cells, uint k0) {
  global const scalar *start = f.start + k0 * f.k_stride;
  FOR_RUNS(i) runs[i] = *(global const scalar4 *)(start + cells[i]);
}

INLINE void find_runs(uint *cells, const uint width, Factor f) {
  FOR_RUNS(i) {
    const uint2 at = run_start(i, width, f.along_k);
    cells[i] = at.x * f.k_stride + at.y * f.across_stride;
  }
}

typedef struct {
  uint depth;
  local scalar4 *staged;
  Factor left, right;
  const Geometry *g;
  uint m0, n0;
  scalar alpha;
  global scalar *out;
  global const scalar *addend;
  bool whole;
  uint a_cells[RUNS(TM)], b_cells[RUNS(TN)];
} Tile;

INLINE Tile strided_tile(const Geometry *g, uint m0, uint n0, uint depth, scalar alpha,
                         global scalar *out, global const scalar *addend, global const scalar *a,
                         global const scalar *b, local aligned_block *blocks) {
  const Factor left = factor(CELL(a, g->a, m0, 0), g->a.row, g->a.column, g->m - m0);
  const Factor right = factor(CELL(b, g->b, 0, n0), g->b.column, g->b.row, g->n - n0);
  Tile tile = {
      depth, (local scalar4 *)blocks, left, right, g, m0, n0, alpha, out, addend,
      left.aligned && right.aligned && left.across_left >= TM && right.across_left >= TN,
  };
  find_runs(tile.a_cells, TM, left);
  find_runs(tile.b_cells, TN, right);
  return tile;
}

INLINE void locate_depths(const Tile *t, uint k0) {}

INLINE void fetch_runs(const Tile *t, uint k0, scalar4 *a_runs, scalar4 *b_runs) {
  if (t->whole && k0 + TK <= t->depth) {
    fetch_whole(a_runs, TM, t->left, t->a_cells, k0);
    fetch_whole(b_runs, TN, t->right, t->b_cells, k0);
  } else {
    fetch(a_runs, TM, t->left, k0, t->depth);
    fetch(b_runs, TN, t->right, k0, t->depth);
  }
}

INLINE void store_run(const Tile *t, scalar4 sums, uint row, uint column) {
  const Geometry *g = t->g;
  row += t->m0, column += t->n0;
  if (row >= g->m) return;
  const scalar beta = g->beta;
  const uint step = g->out.column, addend_step = g->addend.column, count = sub_sat(g->n, column);
  global scalar *out = CELL(t->out, g->out, row, column);
  global const scalar *addend = CELL(t->addend, g->addend, row, column);
  scalar4 results = t->alpha * sums;
  if (count >= 4 && step == 1 && addend_step == 1 && (size_t)out % sizeof(scalar4) == 0) {
    *(global scalar4 *)out =
        results + (beta == 0.0f ? (scalar4)((scalar)0) : beta * vload4(0, addend));
    return;
  }
  for (uint i = 0; i < min(count, 4u); i++, results = results.yzwx) {
    out[(size_t)i * step] =
        results.x + (beta == 0.0f ? 0.0f : beta * addend[(size_t)i * addend_step]);
  }
}

#endif
