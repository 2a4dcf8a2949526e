// out = alpha * a * b + beta * addend, for batches of matrices with any strides.
//
//            k                n              n
//        +-------+        +-------+      +-------+
//      m |   a   |  x   k |   b   |  = m |  out  |
//        +-------+        +-------+      +-------+

#define CELL(matrix, strides, r, c) \
  ((matrix) + (size_t)(r) * (strides).row + (size_t)(c) * (strides).column)

// The cells at which a work-group's matrices begin. Beside an argument, a cell takes one of a GPU's
// registers, where a pointer would take two.
typedef struct {
  uint out, addend, factors[2];
} Starts;

#if CPU_TILES

// A work-item's tile, the blocks that it is cut into, and the rows of a register block.
typedef struct {
  uint rows, depth, block_rows, block_depth, band_rows;
} Blocking;

// Counted from the tile's start.
typedef struct {
  uint m0, rows, k0, depth;
} Block;

#define TILE_SHAPE

#else

// The host defines:
//
//   ITEMS_M, ITEMS_N   the work-group's shape
//   RM, RN             the register block, each 4 or 8
//   TK                 the depth of a staged tile
//   DEPTH_CHUNK        the most depth that the loop covers between two calls of `locate_depths`
//   A_ALONG_K, B_..    whether neighbouring work-items fetch along the factor's depth, or across it
//   A_FETCH, B_..      how each loads its four cells: as CELLS, FOURS or ALIGNED_FOURS
//   IS_HUGE            whether a factor's bytes are too many to count in 32 bits
enum { CELLS, FOURS, ALIGNED_FOURS };

// A build option sets it.
#ifndef IS_NVIDIA
#define IS_NVIDIA 0
#endif

#define ITEMS (ITEMS_M * ITEMS_N)
#define TM (ITEMS_M * RM)
#define TN (ITEMS_N * RN)
// Padded against bank conflicts when a tile is stored transposed.
#define PITCH(width) ((width) + 4)
// A tile of each factor. There are two such stages: one is filled while the other is multiplied.
#define STAGE_SCALARS (TK * (PITCH(TM) + PITCH(TN)))
#define STAGED_SCALARS (2 * STAGE_SCALARS)

#define TILE_SHAPE __attribute__((reqd_work_group_size(ITEMS, 1, 1)))

// A `side` is a constant: 0 for `a`, and 1 for `b`. Its width is its m or n dimension.
#define WIDTH_OF(side) ((side) ? TN : TM)
#define IS_ALONG_K(side) ((side) ? B_ALONG_K : A_ALONG_K)
#define FETCH_OF(side) ((side) ? B_FETCH : A_FETCH)

// A work-item fetches *pieces* of four cells, which are neighbours in depth or else across. A vector
// lies in the direction of fetching. Single cells lie at right angles to it, so that each load of
// neighbouring work-items is of neighbouring cells.
#define IS_DEEP(side) (IS_ALONG_K(side) != (FETCH_OF(side) == CELLS))
#define PIECE_SHAPE(side) (IS_DEEP(side) ? (uint2)(4, 1) : (uint2)(1, 4))
#define FOUR_LANES ((uint4)(0, 1, 2, 3))

#define TILE_PIECES(side) (WIDTH_OF(side) * TK / 4)
#define PIECES(side) ((TILE_PIECES(side) + ITEMS - 1) / ITEMS)
#define MOST_PIECES (PIECES(0) > PIECES(1) ? PIECES(0) : PIECES(1))

// These step over this work-item's pieces of one factor, and of both.
#define FOR_PIECES_OF(side, i) \
  _Pragma("unroll") for (uint i = 0; i < MOST_PIECES; i++) if (i < PIECES(side))
#define FOR_PIECES(side, i) \
  _Pragma("unroll") for (uint side = 0; side < 2; side++) FOR_PIECES_OF(side, i)

// Where a tile's `n`th piece starts, as (k, place across).
INLINE uint2 nth_piece(const uint side, uint n) {
  const uint2 counts = (uint2)(TK, WIDTH_OF(side)) / PIECE_SHAPE(side);
  const uint2 at = IS_ALONG_K(side) ? (uint2)(n % counts.x, n / counts.x)
                                    : (uint2)(n / counts.y, n % counts.y);
  return at * PIECE_SHAPE(side);
}

// Spare work-items repeat the others' work. AMD's compiler would move the multiplications past a
// branch for them, and then hold all their operands at once.
INLINE uint2 first_piece(const uint side) {
  return nth_piece(side, (uint)get_local_id(0) % ITEMS % TILE_PIECES(side));
}

// How far this work-item's piece `i` lies from its first, which is a constant.
INLINE uint2 piece_step(const uint side, const uint i) { return nth_piece(side, i * ITEMS); }

INLINE uint2 piece_start(const uint side, const uint i) {
  return first_piece(side) + piece_step(side, i);
}

// AMD and Intel add a 32-bit offset to a pointer for nothing, if it counts bytes.
#if IS_HUGE
typedef scalar offset_unit;
#else
typedef uchar offset_unit;
#endif
#define OFFSET_OF(cell) ((cell) * (uint)(sizeof(scalar) / sizeof(offset_unit)))

#define AT_OFFSET(start, offset) \
  ((global const scalar *)((global const offset_unit *)(start) + (offset)))

// Where a lane of `skipped` is not zero, the piece has a zero and nothing is loaded. A vector goes by
// the first lanes.
INLINE scalar4 load_piece(const uint side, global const scalar *start, uint4 offsets, uint4 skipped) {
#define CELL_IN(lane) (skipped.lane ? (scalar)0 : *AT_OFFSET(start, offsets.lane))
  if (FETCH_OF(side) == CELLS) return (scalar4)(CELL_IN(x), CELL_IN(y), CELL_IN(z), CELL_IN(w));
  if (skipped.x) return (scalar4)((scalar)0);
  global const scalar *first = AT_OFFSET(start, offsets.x);
  return FETCH_OF(side) == FOURS ? vload4(0, first) : *(global const scalar4 *)first;
}

#endif
