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
//   A_FETCH, B_..      what each fetches at once: CELLS, FOURS or ALIGNED_FOURS
//   IS_HUGE            whether a factor's bytes are too many to count in 32 bits
enum { CELLS, FOURS, ALIGNED_FOURS };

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
// Doubles go by cells if fours would leave work-items idle. AMD's compiler moves the multiplications
// past the branch for those, and then holds all their operands at once.
#define IDLES_DOUBLES(side) (SCALAR_BITS == 64 && WIDTH_OF(side) * TK < 4 * ITEMS)
#define FETCH_OF(side) (IDLES_DOUBLES(side) ? CELLS : (side) ? B_FETCH : A_FETCH)
#define RUN_OF(side) (FETCH_OF(side) == CELLS ? 1u : 4u)

// What a work-item fetches at once. A factor uses one of the members.
typedef struct {
  scalar cell;
  scalar4 four;
} Piece;

#define TILE_PIECES(side) (WIDTH_OF(side) * TK / RUN_OF(side))
#define PIECES(side) ((TILE_PIECES(side) + ITEMS - 1) / ITEMS)
#define MOST_PIECES (PIECES(0) > PIECES(1) ? PIECES(0) : PIECES(1))

// These step over this work-item's pieces of one factor, and of both.
#define FOR_PIECES_OF(side, i)                             \
  _Pragma("unroll") for (uint i = 0; i < MOST_PIECES; i++) \
  if (i < PIECES(side) && (TILE_PIECES(side) >= ITEMS || get_local_id(0) < TILE_PIECES(side)))
#define FOR_PIECES(side, i) \
  _Pragma("unroll") for (uint side = 0; side < 2; side++) FOR_PIECES_OF(side, i)

// The pieces that lie side by side in the direction of fetching.
#define LINE(side) ((IS_ALONG_K(side) ? TK : WIDTH_OF(side)) / RUN_OF(side))

// Where a work-item's first piece of a tile starts, as (k, place across). When neighbours fetch
// across, its pieces follow each other in depth, so their entries in a table do too.
INLINE uint2 first_piece(const uint side) {
  const uint item = get_local_id(0) % ITEMS;
  const uint fast = item % LINE(side) * RUN_OF(side), slow = item / LINE(side);
  return IS_ALONG_K(side) ? (uint2)(fast, slow) : (uint2)(slow * PIECES(side), fast);
}

// How far piece `i` lies from it, which is a constant.
INLINE uint2 piece_step(const uint side, const uint i) {
  const uint fast = i * ITEMS % LINE(side) * RUN_OF(side), slow = i * ITEMS / LINE(side);
  return IS_ALONG_K(side) ? (uint2)(fast, slow) : (uint2)(min(slow, i), fast);
}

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

INLINE void load_piece(Piece *piece, const uint side, global const scalar *start, uint offset) {
  global const scalar *from = (global const scalar *)((global const offset_unit *)start + offset);
  if (FETCH_OF(side) == CELLS) piece->cell = *from;
  if (FETCH_OF(side) == FOURS) piece->four = vload4(0, from);
  if (FETCH_OF(side) == ALIGNED_FOURS) piece->four = *(global const scalar4 *)from;
}

#endif
