// out = alpha * a * b + beta * addend, for batches of matrices with any strides.
//
//            k                n              n
//        +-------+        +-------+      +-------+
//      m |   a   |  x   k |   b   |  = m |  out  |
//        +-------+        +-------+      +-------+

#define CELL(matrix, strides, r, c) \
  ((matrix) + (size_t)(r) * (strides).row + (size_t)(c) * (strides).column)

#if CPU_TILES

// A work-item's tile, the blocks that it is cut into, and the rows of a register block.
typedef struct {
  uint rows, depth, block_rows, block_depth, band_rows;
} Blocking;

// Counted from the tile's start.
typedef struct {
  uint m0, rows, k0, depth;
} Block;

#else

// The host defines:
//
//   ITEMS_M, ITEMS_N   the work-group's shape
//   RM, RN             the register block, in multiples of 4
//   TK                 the depth of a staged tile
#define ITEMS (ITEMS_M * ITEMS_N)
#define TM (ITEMS_M * RM)
#define TN (ITEMS_N * RN)
// Padded against bank conflicts when a tile is stored transposed.
#define PITCH(width) ((width) + 4)
#define STAGED_SCALARS (TK * (PITCH(TM) + PITCH(TN)))

// A tile is fetched in runs of four. These are one work-item's, of a tile that is `width` across.
#define RUNS(width) (((width) * TK / 4 + ITEMS - 1) / ITEMS)
#define HAS_RUN(i) \
  (width * TK / 4 % ITEMS == 0 ? i < RUNS(width) : i * ITEMS + get_local_id(0) < width * TK / 4)
// A constant bound, so that the loop unrolls before `width` is known.
#define FOR_RUNS(i) \
  _Pragma("unroll") for (uint i = 0; i < RUNS(TM > TN ? TM : TN); i++) if (HAS_RUN(i))

// Where run `i` of a tile starts, as (k, place across). Neighbouring runs are neighbours in global
// memory.
INLINE uint2 run_start(uint i, const uint width, bool along_k) {
  i = 4 * (i * ITEMS + get_local_id(0));
  return along_k ? (uint2)(i % TK, i / TK) : (uint2)(i / width, i % width);
}

#endif
