// The tile loop of the GPU family. A file before this one says what a `Tile` is, and how its factors
// are fetched and its results stored: `gpu_strided.cl` for GEMM, `contract/gpu.cl` for convolution.
//
// A work-group stages tiles of `a` and `b` in local memory, and each work-item keeps RM x RN results
// in registers. It owns runs of four rows and four columns, spaced so that neighbouring work-items
// read neighbouring runs of local memory. The next tile is fetched into registers before this one is
// multiplied, and goes to the other stage afterwards, so a step needs one barrier.
//
// Only the first tile can be short of TK, which leaves the loop with no edge to test for. With no
// depth and no rows it touches no buffer, which is how the host tries whether a driver accepts it.

#if !CPU_TILES

INLINE void stage_piece(local scalar4 *stage, const uint side, const uint i, scalar4 piece) {
  const uint2 at = first_piece(side), step = piece_step(side, i);
  const uint pitch = PITCH(WIDTH_OF(side));
  local scalar *to = (local scalar *)stage + (side * TK * PITCH(TM) + at.x * pitch + at.y);
  to += step.x * pitch + step.y;
  if (IS_DEEP(side)) {
    to[0] = piece.x, to[pitch] = piece.y, to[2 * pitch] = piece.z, to[3 * pitch] = piece.w;
  } else {
    *(local scalar4 *)to = piece;
  }
}

// Each 4 x 4 square of sums is kept as four diagonals, so that a vector of a factor is rearranged
// once, where spreading its lanes would take four steps.
INLINE void multiply_stage(scalar4 sums[RM][RN / 4], local const scalar4 *own_rows,
                           local const scalar4 *own_columns) {
#pragma unroll
  for (uint k = 0; k < TK; k++) {
    scalar4 columns[RN / 4];
#pragma unroll
    for (uint c = 0; c < RN / 4; c++) columns[c] = own_columns[k * (PITCH(TN) / 4) + c * ITEMS_N];
#pragma unroll
    for (uint r = 0; r < RM; r += 4) {
      const scalar4 rows = own_rows[k * (PITCH(TM) / 4) + r / 4 * ITEMS_M];
#pragma unroll
      for (uint c = 0; c < RN / 4; c++) {
        sums[r][c] += rows * columns[c];
        sums[r + 1][c] += rows.yxwz * columns[c];
        sums[r + 2][c] += rows * columns[c].zwxy;
        sums[r + 3][c] += rows.yxwz * columns[c].zwxy;
      }
    }
  }
}

// The results of row `r` in run `c`, gathered from the diagonals.
INLINE scalar4 run_of(scalar4 sums[RM][RN / 4], const uint r, const uint c) {
  const uint own = r / 4 * 4 + r % 2;
  const scalar4 first = sums[own][c], second = sums[own ^ 1][c];
  const scalar4 third = sums[own + 2][c], fourth = sums[(own ^ 1) + 2][c];
  const scalar4 near = (scalar4)(first.x, second.y, first.z, second.w);
  const scalar4 far = (scalar4)(third.x, fourth.y, third.z, fourth.w);
  return r & 2 ? (scalar4)(far.zw, near.zw) : (scalar4)(near.xy, far.xy);
}

// Neighbours in pairs take the same columns, and alternate ones the same rows: NVIDIA serves a
// vector to both of such a pair in one access.
#define PAIRED (ITEMS_M > 1 ? 2 : 1)
#define ITEM_M ((uint)get_local_id(0) / (PAIRED * ITEMS_N) * PAIRED + (uint)get_local_id(0) % PAIRED)
#define ITEM_N ((uint)get_local_id(0) / PAIRED % ITEMS_N)

#define FOR_SUMS(r, c) \
  _Pragma("unroll") for (uint r = 0; r < RM; r++) _Pragma("unroll") for (uint c = 0; c < RN / 4; c++)

// Where the loop has got to.
typedef struct {
  // The end of the staged tile, its stage, and the way to the other one.
  uint k0;
  local scalar4 *full;
  int hop;
  scalar4 pieces[2][MOST_PIECES];
} Progress;

// Beyond its depth, the first tile has zeros.
INLINE void fetch_first(const Tile *tile, Progress *at, const uint side) {
  const uint4 depth = at->k0 - tile->k_begin;
  FOR_PIECES_OF(side, i) {
    const uint4 k = piece_start(side, i).x + (IS_DEEP(side) ? FOUR_LANES : (uint4)(0));
    const scalar4 piece = fetch_piece(tile, side, i, 0, DEPTH_CHUNK, as_uint4(k >= depth));
    at->pieces[side][i] = masked(tile, side, i, DEPTH_CHUNK, piece);
  }
}

INLINE void stage_first(const Tile *tile, Progress *at) {
  const uint depth = tile->k_end - tile->k_begin;
  at->k0 = tile->k_begin + min((depth - 1) % TK + 1, depth);
  at->full = tile->staged, at->hop = STAGE_SCALARS / 4;
  // Intel's compiler would not unroll a loop over the sides, and would then keep `p` in memory.
  fetch_first(tile, at, 0);
  fetch_first(tile, at, 1);
  FOR_PIECES(side, i) stage_piece(tile->staged, side, i, at->pieces[side][i]);
}

// Adds products to `sums` in the order of the depth, as far as one call of `locate_depths` serves.
INLINE void add_chunk(const Tile *tile, Progress *at, scalar4 sums[RM][RN / 4]) {
  locate_depths(tile, at->k0);
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint last = HAS_TABLES ? min(tile->k_end, at->k0 + DEPTH_CHUNK - TK) : tile->k_end;
  uint located = 0;
  do {
    if (at->k0 < tile->k_end) {
      FOR_PIECES(side, i) at->pieces[side][i] = fetch_piece(tile, side, i, at->k0, located, 0);
      // This adds zero. Without it, NVIDIA's assembler multiplies first and then waits for the fetch.
      if (IS_NVIDIA) at->full += at->k0 >> 31;
    }
    multiply_stage(sums, at->full + ITEM_M, at->full + (TK * PITCH(TM) / 4 + ITEM_N));
    at->full += at->hop, at->hop = -at->hop;
    FOR_PIECES(side, i) {
      const scalar4 piece = masked(tile, side, i, located, at->pieces[side][i]);
      stage_piece(at->full, side, i, piece);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    at->k0 += TK, located += TK;
  } while (at->k0 <= last);
}

INLINE void store_row(const Tile *tile, scalar4 sums[RM][RN / 4], const uint r,
                      const Columns *columns) {
  Row row;
  if (!locate_row(&row, tile, (r / 4 * ITEMS_M + ITEM_M) * 4 + r % 4)) return;
#pragma unroll
  for (uint c = 0; c < RN / 4; c++) store_run(tile, run_of(sums, r, c), &row, columns + c);
}

INLINE void multiply_tile(const Tile *tile) {
  Progress at;
  stage_first(tile, &at);
  scalar4 sums[RM][RN / 4];
  // Intel's compiler would copy vectors at every step, if the outer loop carried them too.
  scalar carried[RM][RN];
#define CARRIED(lane) carried[r][4 * c + lane]
  FOR_SUMS(r, c) CARRIED(0) = CARRIED(1) = CARRIED(2) = CARRIED(3) = 0;
  while (true) {
    FOR_SUMS(r, c) sums[r][c] = (scalar4)(CARRIED(0), CARRIED(1), CARRIED(2), CARRIED(3));
    add_chunk(tile, &at, sums);
    if (!HAS_TABLES || at.k0 > tile->k_end) break;
    FOR_SUMS(r, c) {
      CARRIED(0) = sums[r][c].x, CARRIED(1) = sums[r][c].y;
      CARRIED(2) = sums[r][c].z, CARRIED(3) = sums[r][c].w;
    }
  }

  Columns columns[RN / 4];
#pragma unroll
  for (uint c = 0; c < RN / 4; c++) locate_columns(columns + c, tile, (c * ITEMS_N + ITEM_N) * 4);
  // Intel's compiler would not unroll this as a loop, and would then keep the results in memory.
#define STORE_ROW(r) \
  if (r < RM) store_row(tile, sums, r % RM, columns);
  STORE_ROW(0) STORE_ROW(1) STORE_ROW(2) STORE_ROW(3)
  STORE_ROW(4) STORE_ROW(5) STORE_ROW(6) STORE_ROW(7)
}

#endif
