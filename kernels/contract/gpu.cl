// Contraction for GPUs. A work-group gathers tiles of `a` and `b` into local memory through tables
// of cells, and each work-item keeps RM x RN results in registers. The host defines:
//
//   ITEMS_M, ITEMS_N   the work-group's shape
//   RM, RN             the register block; RM is a multiple of 4
//   TK                 the depth of a tile
//
// A work-item owns runs of four rows, and columns ITEMS_N apart, so that stores are coalesced.

#if !CPU_TILES

#define ITEMS (ITEMS_M * ITEMS_N)
#define TM (ITEMS_M * RM)
#define TN (ITEMS_N * RN)
// Padded against bank conflicts when a tile is read along the depth.
#define PITCH(width) ((width) + 4)
#define FOR_SHARE(i, count) for (uint i = get_local_id(0); i < (count); i += ITEMS)

INLINE void gather(local scalar *tile, const uint width, global const scalar *from,
                   local const uint *across, local const uint *depths, uint depth,
                   bool along_depth) {
#pragma unroll 4
  FOR_SHARE(i, width * TK) {
    const uint k = along_depth ? i % TK : i / width, place = along_depth ? i / TK : i % width;
    tile[k * PITCH(width) + place] = k < depth ? from[depths[k] + across[place]] : 0.0f;
  }
}

kernel void contract(ARGUMENTS) {
  APPLY_OFFSETS;
  local scalar4 a_tile[TK * PITCH(TM) / 4];
  local scalar b_tile[TK * PITCH(TN)];
  local uint out_rows[TM], a_rows[TM], out_columns[TN], b_columns[TN], a_depths[TK], b_depths[TK];

  const Tile tile = own_tile(&p);
  const uint item_m = get_local_id(0) / ITEMS_N, item_n = get_local_id(0) % ITEMS_N;
  // Beyond the edge, the last row or column repeats.
  FOR_SHARE(i, TM) {
    const uint3 cells = tile.starts + locate(&p.rows, 0, min(tile.m0 + i, p.m - 1));
    out_rows[i] = cells.x;
    a_rows[i] = cells.y;
  }
  FOR_SHARE(i, TN) {
    const uint3 cells = locate(&p.columns, 0, min(tile.n0 + i, p.n - 1));
    out_columns[i] = cells.x;
    b_columns[i] = tile.starts.z + cells.z;
  }

  scalar4 sums[RM / 4][RN];
#define FOR_BLOCK _Pragma("unroll") for (uint r = 0; r < RM / 4; r++) \
                  _Pragma("unroll") for (uint c = 0; c < RN; c++)
  FOR_BLOCK sums[r][c] = (scalar)0;

  uint k0 = tile.k0;
  do {
    FOR_SHARE(k, TK) {
      const uint3 cells = locate(&p.depth, 0, k0 + k);
      a_depths[k] = cells.y;
      b_depths[k] = cells.z;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    gather((local scalar *)a_tile, TM, a, a_rows, a_depths, tile.k_end - k0, p.a_along_depth);
    gather(b_tile, TN, b, b_columns, b_depths, tile.k_end - k0, p.b_along_depth);
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (uint k = 0; k < TK; k++) {
      FOR_BLOCK {
        sums[r][c] += (a_tile + item_m)[k * (PITCH(TM) / 4) + r * ITEMS_M] *
                      (b_tile + item_n)[k * PITCH(TN) + c * ITEMS_N];
      }
    }
    k0 += TK;
  } while (k0 < tile.k_end);

  FOR_BLOCK {
    const uint first = (r * ITEMS_M + item_m) * 4, column = c * ITEMS_N + item_n;
    scalar results[4];
    vstore4(p.alpha * sums[r][c], 0, results);
#pragma unroll
    for (uint i = 0; i < 4; i++) {
      if (tile.m0 + first + i < p.m && tile.n0 + column < p.n) {
        global scalar *cell = out + out_rows[first + i] + out_columns[column];
        *cell = results[i] + (p.accumulate ? *cell : 0.0f);
      }
    }
  }
}

#endif
