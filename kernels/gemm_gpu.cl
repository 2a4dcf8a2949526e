// GEMM for GPUs. A work-group stages tiles of `a` and `b` in local memory, and each work-item
// keeps RM x RN results in registers. The host defines:
//
//   ITEMS_M, ITEMS_N   the work-group's shape
//   RM, RN             the register block, in multiples of 4
//   TK                 the depth of a staged tile
//
// A work-item owns runs of four rows and four columns, spaced so that neighbouring work-items read
// neighbouring float4s of local memory. The next tile is fetched while this one is multiplied.

#define ITEMS (ITEMS_M * ITEMS_N)
#define TM (ITEMS_M * RM)
#define TN (ITEMS_N * RN)
// Padded against bank conflicts when a tile is stored transposed.
#define PITCH(width) ((width) + 4)

typedef float4 Block;

// Element `i` of a tile as (k, place across). Neighbours in `i` are neighbours in global memory.
INLINE uint2 tile_place(uint i, const uint width, bool along_k) {
  return along_k ? (uint2)(i % TK, i / TK) : (uint2)(i / width, i % width);
}

// Reads this work-item's share of a tile. Elements outside the matrix are zero.
INLINE void fetch(float *share, const uint width, global const float *from, uint across_stride,
                  uint k_stride, uint across_left, uint k_left) {
#pragma unroll
  for (uint i = 0; i < width * TK / ITEMS; i++) {
    const uint2 at = tile_place(i * ITEMS + get_local_id(0), width, k_stride < across_stride);
    share[i] = at.x < k_left && at.y < across_left ? from[at.x * k_stride + at.y * across_stride] : 0.0f;
  }
}

INLINE void stage(local float *tile, const float *share, const uint width, bool along_k) {
#pragma unroll
  for (uint i = 0; i < width * TK / ITEMS; i++) {
    const uint2 at = tile_place(i * ITEMS + get_local_id(0), width, along_k);
    tile[at.x * PITCH(width) + at.y] = share[i];
  }
}

INLINE void multiply_tile(const Product *p, uint m0, uint n0, float alpha, global float *out,
                          global const float *addend, global const float *a, global const float *b,
                          local Block *blocks) {
  local float4 *a_tile = blocks, *b_tile = blocks + TK * PITCH(TM) / 4;
  const uint item_m = get_local_id(0) / ITEMS_N, item_n = get_local_id(0) % ITEMS_N;
  a = CELL(a, p->a, m0, 0);
  b = CELL(b, p->b, 0, n0);

  float4 sums[RM][RN / 4];
#pragma unroll
  for (uint r = 0; r < RM; r++) {
#pragma unroll
    for (uint c = 0; c < RN / 4; c++) sums[r][c] = 0.0f;
  }

  float a_share[TM * TK / ITEMS], b_share[TN * TK / ITEMS];
  fetch(a_share, TM, a, p->a.row, p->a.column, p->m - m0, p->k);
  fetch(b_share, TN, b, p->b.column, p->b.row, p->n - n0, p->k);

  for (uint k0 = 0; k0 < p->k; k0 += TK) {
    stage((local float *)a_tile, a_share, TM, p->a.column < p->a.row);
    stage((local float *)b_tile, b_share, TN, p->b.row < p->b.column);
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint next = min(k0 + TK, p->k);
    fetch(a_share, TM, CELL(a, p->a, 0, next), p->a.row, p->a.column, p->m - m0, p->k - next);
    fetch(b_share, TN, CELL(b, p->b, next, 0), p->b.column, p->b.row, p->n - n0, p->k - next);

    for (uint k = 0; k < TK; k++) {
      float4 columns[RN / 4];
#pragma unroll
      for (uint c = 0; c < RN / 4; c++) columns[c] = b_tile[k * (PITCH(TN) / 4) + c * ITEMS_N + item_n];
#pragma unroll
      for (uint r = 0; r < RM; r += 4) {
        const float4 rows = a_tile[k * (PITCH(TM) / 4) + r / 4 * ITEMS_M + item_m];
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
      const uint first = n0 + (c * ITEMS_N + item_n) * 4;
      float results[4];
      vstore4(alpha * sums[r][c], 0, results);
#pragma unroll
      for (uint i = 0; i < 4; i++) {
        if (row < p->m && first + i < p->n) {
          const float earlier = p->beta == 0.0f ? 0.0f : p->beta * *CELL(addend, p->addend, row, first + i);
          *CELL(out, p->out, row, first + i) = results[i] + earlier;
        }
      }
    }
  }
}
