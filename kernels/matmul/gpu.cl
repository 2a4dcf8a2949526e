// GEMM for GPUs. A work-group stages tiles of `a` and `b` in local memory, and each work-item
// keeps RM x RN results in registers. The host defines:
//
//   ITEMS_M, ITEMS_N   the work-group's shape
//   RM, RN             the register block, in multiples of 4
//   TK                 the depth of a staged tile
//
// A work-item owns runs of four rows and four columns, spaced so that neighbouring work-items read
// neighbouring runs of local memory. The next tile is fetched while this one is multiplied.

#if !CPU_TILES

#define ITEMS (ITEMS_M * ITEMS_N)
#define TM (ITEMS_M * RM)
#define TN (ITEMS_N * RN)
// Padded against bank conflicts when a tile is stored transposed.
#define PITCH(width) ((width) + 4)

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

// Where run `i` of a tile starts, as (k, place across). Neighbouring runs are neighbours in global
// memory.
INLINE uint2 run_start(uint i, const uint width, bool along_k) {
  i = 4 * (i * ITEMS + get_local_id(0));
  return along_k ? (uint2)(i % TK, i / TK) : (uint2)(i / width, i % width);
}

// A constant bound, so that the loop unrolls before `width` is known.
#define RUNS(width) ((width) * TK / ITEMS / 4)
#define FOR_RUNS(i) \
  _Pragma("unroll") for (uint i = 0; i < RUNS(TM > TN ? TM : TN); i++) if (i < RUNS(width))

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

INLINE void stage(local scalar4 *tile, const scalar4 *runs, const uint width, bool along_k) {
  FOR_RUNS(i) {
    const uint2 at = run_start(i, width, along_k);
    const uint cell = at.x * PITCH(width) + at.y;
    if (along_k) {
      local scalar *column = (local scalar *)tile + cell;
      column[0] = runs[i].x;
      column[PITCH(width)] = runs[i].y;
      column[2 * PITCH(width)] = runs[i].z;
      column[3 * PITCH(width)] = runs[i].w;
    } else {
      tile[cell / 4] = runs[i];
    }
  }
}

// Stores the run of four results that starts at `row` and `column`.
INLINE void store_run(scalar4 results, const Geometry *p, uint row, uint column, global scalar *out,
                      global const scalar *addend) {
  const scalar beta = p->beta;
  const uint step = p->out.column, addend_step = p->addend.column, count = sub_sat(p->n, column);
  if (row >= p->m) return;
  out = CELL(out, p->out, row, column);
  addend = CELL(addend, p->addend, row, column);
  if (count >= 4 && step == 1 && addend_step == 1 && (size_t)out % sizeof(scalar4) == 0) {
    *(global scalar4 *)out = results + (beta == 0.0f ? (scalar4)((scalar)0) : beta * vload4(0, addend));
    return;
  }
  for (uint i = 0; i < min(count, 4u); i++, results = results.yzwx) {
    out[(size_t)i * step] =
        results.x + (beta == 0.0f ? 0.0f : beta * addend[(size_t)i * addend_step]);
  }
}

INLINE void multiply_tile(const Geometry *p, uint m0, uint n0, uint whole_depth, scalar alpha,
                          global scalar *out, global const scalar *addend, global const scalar *a,
                          global const scalar *b, local aligned_block *blocks) {
  local scalar4 *a_tile = (local scalar4 *)blocks, *b_tile = a_tile + TK * PITCH(TM) / 4;
  const uint item_m = get_local_id(0) / ITEMS_N, item_n = get_local_id(0) % ITEMS_N;
  const Factor left = factor(CELL(a, p->a, m0, 0), p->a.row, p->a.column, p->m - m0);
  const Factor right = factor(CELL(b, p->b, 0, n0), p->b.column, p->b.row, p->n - n0);

  scalar4 sums[RM][RN / 4];
#pragma unroll
  for (uint r = 0; r < RM; r++) {
#pragma unroll
    for (uint c = 0; c < RN / 4; c++) sums[r][c] = (scalar)0;
  }

  scalar4 a_runs[RUNS(TM)], b_runs[RUNS(TN)];
  fetch(a_runs, TM, left, 0, whole_depth);
  fetch(b_runs, TN, right, 0, whole_depth);
  uint a_cells[RUNS(TM)], b_cells[RUNS(TN)];
  find_runs(a_cells, TM, left);
  find_runs(b_cells, TN, right);
  const bool whole =
      left.aligned && right.aligned && left.across_left >= TM && right.across_left >= TN;
  local const scalar4 *own_rows = a_tile + item_m, *own_columns = b_tile + item_n;

  for (uint k0 = 0; k0 < whole_depth; k0 += TK) {
    stage(a_tile, a_runs, TM, left.along_k);
    stage(b_tile, b_runs, TN, right.along_k);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (whole && k0 + 2 * TK <= whole_depth) {
      fetch_whole(a_runs, TM, left, a_cells, k0 + TK);
      fetch_whole(b_runs, TN, right, b_cells, k0 + TK);
    } else {
      fetch(a_runs, TM, left, k0 + TK, whole_depth);
      fetch(b_runs, TN, right, k0 + TK, whole_depth);
    }

#pragma unroll
    for (uint k = 0; k < TK; k++) {
      scalar4 columns[RN / 4];
#pragma unroll
      for (uint c = 0; c < RN / 4; c++) {
        columns[c] = own_columns[k * (PITCH(TN) / 4) + c * ITEMS_N];
      }
#pragma unroll
      for (uint r = 0; r < RM; r += 4) {
        const scalar4 rows = own_rows[k * (PITCH(TM) / 4) + r / 4 * ITEMS_M];
#pragma unroll
        for (uint c = 0; c < RN / 4; c++) {
          sums[r][c] += rows.x * columns[c];
          sums[r + 1][c] += rows.y * columns[c];
          sums[r + 2][c] += rows.z * columns[c];
          sums[r + 3][c] += rows.w * columns[c];
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#pragma unroll
  for (uint r = 0; r < RM; r++) {
    const uint row = m0 + (r / 4 * ITEMS_M + item_m) * 4 + r % 4;
#pragma unroll
    for (uint c = 0; c < RN / 4; c++) {
      store_run(alpha * sums[r][c], p, row, n0 + (c * ITEMS_N + item_n) * 4, out, addend);
    }
  }
}

#endif
