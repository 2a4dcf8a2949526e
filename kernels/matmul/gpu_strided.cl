// The tiles of a GEMM on a GPU, for the loop in `gpu.cl`.

#if !CPU_TILES

#define HAS_TABLES 0

typedef struct {
  uint k_begin, k_end;
  local scalar4 *staged;
  global const scalar *factors[2];
  uint k_strides[2];
  // Of this work-item's pieces, in the tile at depth 0.
  uint4 offsets[2][MOST_PIECES];
  const Geometry *g;
  // From the tile's corner to the result's edges, and the corner's cells.
  uint rows, columns, out_cell, addend_cell;
  scalar alpha;
  global scalar *out;
  global const scalar *addend;
} Tile;

// Beyond the result's edges the last row, column or vector repeats, and its products are not stored.
INLINE uint4 cells_of(const Geometry *g, const uint side, const uint i, uint first) {
  const uint2 at = piece_start(side, i);
  const bool is_vector_across = !IS_DEEP(side) && FETCH_OF(side) != CELLS;
  const uint last = (side ? g->n : g->m) - (is_vector_across ? 4 : 1);
  const uint4 places = min(first + at.y + FOUR_LANES, (uint4)(last));
  return side ? at.x * g->b.row + places * g->b.column : places * g->a.row + at.x * g->a.column;
}

INLINE void start_tile(Tile *t, const Geometry *g, uint m0, uint n0, uint depth, scalar alpha,
                       global scalar *out, global const scalar *addend, global const scalar *a,
                       global const scalar *b, const Starts *starts, local aligned_block *blocks) {
  t->k_begin = 0, t->k_end = depth, t->staged = (local scalar4 *)blocks;
  t->factors[0] = a, t->k_strides[0] = g->a.column;
  t->factors[1] = b, t->k_strides[1] = g->b.row;
  FOR_PIECES(side, i) {
    t->offsets[side][i] = OFFSET_OF(starts->factors[side] + cells_of(g, side, i, side ? n0 : m0));
  }
  t->g = g, t->rows = g->m - m0, t->columns = g->n - n0;
  t->out_cell = starts->out + m0 * g->out.row + n0 * g->out.column;
  t->addend_cell = starts->addend + m0 * g->addend.row + n0 * g->addend.column;
  t->alpha = alpha, t->out = out, t->addend = addend;
}

INLINE void locate_depths(const Tile *t, uint k0) {}

INLINE scalar4 fetch_piece(const Tile *t, const uint side, const uint i, uint k0, uint located,
                           uint4 skipped) {
  const uint4 own = t->offsets[side][i];
  const uint step = OFFSET_OF(t->k_strides[side]);
  const uint4 offsets = IS_DEEP(side) ? (own.x + k0 * step) + FOUR_LANES * step : own + k0 * step;
  return load_piece(side, t->factors[side], offsets, skipped);
}

#define masked(tile, side, i, located, piece) (piece)

// A row, and the first of a run of four columns.
typedef uint Row, Columns;
#define locate_row(row, tile, place) ((*(row) = (place)) < (tile)->rows)
#define locate_columns(run, tile, first) (*(run) = (first))

INLINE void store_run(const Tile *t, scalar4 sums, const Row *at, const Columns *run) {
  const uint row = *at, first = *run;
  const Geometry *g = t->g;
  const scalar beta = g->beta;
  const uint step = g->out.column, addend_step = g->addend.column, count = sub_sat(t->columns, first);
  global scalar *out = t->out + (t->out_cell + row * g->out.row + first * step);
  global const scalar *addend =
      t->addend + (t->addend_cell + row * g->addend.row + first * addend_step);
  scalar4 results = t->alpha * sums;
  if (count >= 4 && step == 1 && addend_step == 1 && (size_t)out % sizeof(scalar4) == 0) {
    *(global scalar4 *)out =
        results + (beta == 0.0f ? (scalar4)((scalar)0) : beta * vload4(0, addend));
    return;
  }
  for (uint i = 0; i < min(count, 4u); i++, results = results.yzwx) {
    out[i * step] = results.x + (beta == 0.0f ? 0.0f : beta * addend[i * addend_step]);
  }
}

#endif
