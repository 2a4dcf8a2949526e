// The tiles of a contraction, for the loop in `matmul/gpu.cl`. A work-group keeps tables of its rows'
// and columns' cells in local memory. Where cells lie in runs of four, each run moves as one vector.

#if !CPU_TILES

// Where the group is large enough, this is no loop.
#define FOR_SHARE(i, count) \
  for (uint i = get_local_id(0); i < (count); i = (count) <= ITEMS ? (count) : i + ITEMS)

typedef struct {
  global const scalar *start;
  local uint *across, *depths;
  bool along_k, in_fours;
} Factor;

typedef struct {
  uint depth;
  local scalar4 *staged;
  Factor left, right;
  const Parameters *p;
  Part part;
  local uint *out_rows, *out_columns;
  local scalar *row_biases, *column_biases;
  // Up to the result's edges.
  uint rows, columns;
  scalar alpha, activation_limit, activation_value;
  bool accumulate, stores_fours;
} Tile;

// Beyond the end, the last run of four repeats.
INLINE uint within(uint i, uint count) {
  return min(i, min(((count - 1) & ~3u) + i % 4, count - 1));
}

INLINE void locate_depths(const Tile *t, uint k0) {
  FOR_SHARE(k, TK) {
    const uint3 cells = locate(&t->p->depth, 0, t->part.k0 + within(k0 + k, t->depth));
    t->left.depths[k] = cells.y;
    t->right.depths[k] = cells.z;
  }
}

INLINE void start_tile(Tile *t, const Parameters *p, Part part, local aligned_block *blocks) {
  local scalar *biases = (local scalar *)blocks + STAGED_SCALARS;
  local uint *across = (local uint *)(biases + TM + TN), *out = across + TM + TN;
  local uint *depths = out + TM + TN;
  *t = (Tile){
      part.depth, (local scalar4 *)blocks,
      {part.a, across, depths, p->a_along_depth, p->in_fours[1]},
      {part.b, across + TM, depths + TK, p->b_along_depth, p->in_fours[2]},
      p, part, out, out + TM, biases, biases + TM,
      p->m - part.m0, p->n - part.n0, p->alpha, p->activation_limit, p->activation_value,
      p->accumulate, p->in_fours[0] && !p->accumulate,
  };
  FOR_SHARE(i, TM) {
    const uint3 cells = locate(&p->rows, 0, within(part.m0 + i, p->m));
    t->out_rows[i] = part.starts.x + cells.x;
    t->left.across[i] = part.starts.y + cells.y;
    t->row_biases[i] = p->bias_given && p->bias_by_row ? part.bias[cells.z] : 0.0f;
  }
  FOR_SHARE(i, TN) {
    const uint3 cells = locate(&p->columns, 0, within(part.n0 + i, p->n));
    t->out_columns[i] = cells.x;
    t->right.across[i] = part.starts.z + cells.z;
    t->column_biases[i] = p->bias_given && !p->bias_by_row ? part.bias[cells.y] : 0.0f;
  }
  locate_depths(t, 0);
  barrier(CLK_LOCAL_MEM_FENCE);
}

// `whole` is a constant: whether the factor is known to be in fours, and the tile to be full.
INLINE void fetch(const bool whole, scalar4 *runs, const uint width, Factor f, uint depth_left) {
  FOR_RUNS(i) {
    const uint2 at = run_start(i, width, f.along_k);
    local const uint *depth = f.depths + at.x, *across = f.across + at.y;
    if (whole || f.in_fours) {
      runs[i] = vload4(0, f.start + (*depth + *across));
    } else {
      const uint4 cells = f.along_k ? *(local const uint4 *)depth + *across
                                    : *(local const uint4 *)across + *depth;
      runs[i] = (scalar4)(f.start[cells.x], f.start[cells.y], f.start[cells.z], f.start[cells.w]);
    }
    if (!whole && depth_left < TK) {
      const uint4 k = at.x + (f.along_k ? (uint4)(0, 1, 2, 3) : (uint4)(0));
      runs[i] = JOIN(convert_, JOIN(INTEGER, 4))(k < depth_left) ? runs[i] : (scalar4)((scalar)0);
    }
  }
}

INLINE void fetch_runs(const Tile *t, uint k0, scalar4 *a_runs, scalar4 *b_runs) {
  if (t->left.in_fours & t->right.in_fours & (t->depth - k0 >= TK)) {
    fetch(true, a_runs, TM, t->left, TK);
    fetch(true, b_runs, TN, t->right, TK);
  } else {
    fetch(false, a_runs, TM, t->left, t->depth - k0);
    fetch(false, b_runs, TN, t->right, t->depth - k0);
  }
}

INLINE void store_run(const Tile *t, scalar4 sums, uint row, uint column) {
  if ((row >= t->rows) | (column >= t->columns)) return;
  const scalar4 shift = t->row_biases[row] + *(local const scalar4 *)(t->column_biases + column);
  // Results that are added to others have no activation.
  scalar4 results = t->alpha * sums + shift;
  results = ACTIVATED(*t, results);
  global scalar *line = t->part.out + t->out_rows[row];
  if (t->stores_fours) {
    vstore4(results, 0, line + t->out_columns[column]);
    return;
  }
  for (uint i = column; i < min(t->columns, column + 4); i++, results = results.yzwx) {
    global scalar *cell = line + t->out_columns[i];
    *cell = t->accumulate ? results.x + *cell : results.x;
  }
}

#endif
