// The tile loop of the GPU family. A file before this one says what a `Tile` is, and how its factors
// are fetched and its results stored: `gpu_strided.cl` for GEMM, `contract/gpu.cl` for convolution.
//
// A work-group stages tiles of `a` and `b` in local memory, and each work-item keeps RM x RN results
// in registers. It owns runs of four rows and four columns, spaced so that neighbouring work-items
// read neighbouring runs of local memory. The next tile is fetched while this one is multiplied.

#if !CPU_TILES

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

INLINE void multiply_tile(const Tile *tile) {
  local scalar4 *a_tile = tile->staged, *b_tile = a_tile + TK * PITCH(TM) / 4;
  const uint item_m = get_local_id(0) / ITEMS_N, item_n = get_local_id(0) % ITEMS_N;
  local const scalar4 *own_rows = a_tile + item_m, *own_columns = b_tile + item_n;

  scalar4 sums[RM][RN / 4];
#pragma unroll
  for (uint r = 0; r < RM; r++) {
#pragma unroll
    for (uint c = 0; c < RN / 4; c++) sums[r][c] = (scalar)0;
  }

  scalar4 a_runs[RUNS(TM)], b_runs[RUNS(TN)];
  fetch_runs(tile, 0, a_runs, b_runs);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint k0 = 0; k0 < tile->depth; k0 += TK) {
    stage(a_tile, a_runs, TM, tile->left.along_k);
    stage(b_tile, b_runs, TN, tile->right.along_k);
    locate_depths(tile, k0 + TK);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (k0 + TK < tile->depth) fetch_runs(tile, k0 + TK, a_runs, b_runs);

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
    const uint row = (r / 4 * ITEMS_M + item_m) * 4 + r % 4;
#pragma unroll
    for (uint c = 0; c < RN / 4; c++) {
      store_run(tile, sums[r][c], row, (c * ITEMS_N + item_n) * 4);
    }
  }
}

#endif
