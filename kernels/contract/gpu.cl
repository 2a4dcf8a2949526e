// The tiles of a contraction, for the loop in `matmul/gpu.cl`. A factor's cell is the sum of one for
// its place across, which a work-item keeps, and one for its depth, from a table in local memory. The
// work-group renews that table for each chunk of the depth, so the loop itself divides nothing.
//
// BOUNDED is 1 if zeros lie around `a`, 2 if around `b`, and else 0. That factor is fetched by cells,
// whose places are summed in the same way: see `Bounds` in `src/ops/contract/mod.rs`.

#if !CPU_TILES

#define HAS_TABLES 1
// A chunk's entries, and then those of the first tile.
#define TABLE (DEPTH_CHUNK + TK)
// In the tables of the result's rows and columns, beyond its edges. So no register holds the edges.
#define NO_CELL UINT_MAX

// Where the group is large enough, this is no loop.
#define FOR_SHARE(i, count) \
  for (uint i = get_local_id(0) % ITEMS; i < (count); i = (count) <= ITEMS ? (count) : i + ITEMS)

typedef struct {
  uint k_begin, k_end;
  local scalar4 *staged;
  // A table for each factor, and one for the places.
  local uint *depths;
  const Parameters *p;
  global scalar *out;
  global const scalar *factors[2];
  local uint *out_rows, *out_columns;
  local scalar *row_biases, *column_biases;
  local uint *places;
  // Of this work-item's pieces, and the first one's place.
  uint offsets[2][MOST_PIECES], place;
} Tile;

// Beyond the end, the last run of four repeats.
INLINE uint within(uint i, uint count) {
  return min(i, min(((count - 1) & ~3u) + i % 4, count - 1));
}

// Entries beyond the depth serve no load. A branch around them would cost NVIDIA's tile loop the
// registers that a warp shares.
INLINE void locate_depth(const Tile *t, uint entry, uint k) {
  const uint3 cells = locate_in(&t->p->depth, NEST_AXES, 0, k);
  t->depths[entry] = OFFSET_OF(cells.y);
  t->depths[TABLE + entry] = OFFSET_OF(cells.z);
  if (BOUNDED) t->depths[2 * TABLE + entry] = cells.x + t->p->bounds.first;
}

INLINE void locate_depths(const Tile *t, uint k0) {
  FOR_SHARE(k, DEPTH_CHUNK) locate_depth(t, k, k0 + k);
}

INLINE void start_tile(Tile *t, const Parameters *p, Part part, local aligned_block *blocks) {
  local scalar *biases = (local scalar *)blocks + STAGED_SCALARS;
  local uint *across = (local uint *)(biases + TM + TN), *out = across + TM + TN;
  local uint *depths = out + TM + TN, *places = depths + 3 * TABLE;
  t->k_begin = part.k0, t->k_end = part.k0 + part.depth;
  t->staged = (local scalar4 *)blocks, t->depths = depths, t->places = places;
  t->p = p, t->out = part.out, t->factors[0] = part.a, t->factors[1] = part.b;
  t->out_rows = out, t->out_columns = out + TM;
  t->row_biases = biases, t->column_biases = biases + TM;
  FOR_SHARE(i, TM) {
    const uint3 cells = locate_in(&p->rows, NEST_AXES, 0, within(part.m0 + i, p->m));
    t->out_rows[i] = part.m0 + i < p->m ? part.starts.x + cells.x : NO_CELL;
    across[i] = part.starts.y + cells.y;
    if (BOUNDED == 1) places[i] = cells.z;
    t->row_biases[i] = p->bias_given && p->bias_by_row ? part.bias[cells.z] : 0.0f;
  }
  FOR_SHARE(i, TN) {
    const uint3 cells = locate_in(&p->columns, NEST_AXES, 0, within(part.n0 + i, p->n));
    t->out_columns[i] = part.n0 + i < p->n ? cells.x : NO_CELL;
    across[TM + i] = part.starts.z + cells.z;
    if (BOUNDED == 2) places[i] = cells.y;
    t->column_biases[i] = p->bias_given && !p->bias_by_row ? part.bias[cells.y] : 0.0f;
  }
  FOR_SHARE(k, TK) locate_depth(t, DEPTH_CHUNK + k, part.k0 + k);
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_PIECES(side, i) t->offsets[side][i] = OFFSET_OF(across[side * TM + piece_start(side, i).y]);
  if (BOUNDED) t->place = places[first_piece(BOUNDED == 2).y];
}

// `located` is the tile's first entry in the tables.
INLINE void fetch_piece(Piece *piece, const Tile *t, const uint side, const uint i, uint k0,
                        uint located) {
  local const uint *entries = t->depths + first_piece(side).x + located;
  uint offset = t->offsets[side][i] + entries[side * TABLE + piece_step(side, i).x];
  // In place of a zero, it reads any cell.
  if (BOUNDED == side + 1) offset = min(offset, OFFSET_OF(t->p->last_bounded_cell));
  load_piece(piece, side, t->factors[side], offset);
}

// Puts in the zeros. That is left until the piece is staged, so that nothing waits for its load.
INLINE void mask_piece(Piece *piece, const Tile *t, const uint side, const uint i, uint located) {
  if (BOUNDED != side + 1) return;
  local const uint *entries = t->depths + 2 * TABLE + first_piece(side).x + located;
  const uint2 step = piece_step(side, i);
  const uint place = (step.y ? t->places[piece_start(side, i).y] : t->place) + entries[step.x];
  piece->cell = (place | (t->p->bounds.last - place)) & t->p->bounds.signs ? 0 : piece->cell;
}

typedef struct {
  global scalar *out;
  scalar bias;
} Row;

// A run of four.
typedef struct {
  uint first, cell;
  bool is_vector;
  scalar4 biases;
} Columns;

INLINE bool locate_row(Row *row, const Tile *t, uint place) {
  const uint cell = t->out_rows[place];
  row->out = t->out + cell, row->bias = t->row_biases[place];
  return cell != NO_CELL;
}

INLINE void locate_columns(Columns *run, const Tile *t, uint first) {
  run->first = first, run->cell = t->out_columns[first];
  run->is_vector = t->p->out_in_fours && run->cell != NO_CELL;
  run->biases = *(local const scalar4 *)(t->column_biases + first);
}

INLINE void store_run(const Tile *t, scalar4 sums, const Row *row, const Columns *run) {
  const Parameters *p = t->p;
  // Results that are added to others have no activation.
  scalar4 results = p->alpha * sums + (row->bias + run->biases);
  results = ACTIVATED(*p, results);
  if (run->is_vector) {
    global scalar *cells = row->out + run->cell;
    vstore4(p->accumulate ? results + vload4(0, cells) : results, 0, cells);
    return;
  }
#pragma unroll 1
  for (uint i = 0; i < 4; i++, results = results.yzwx) {
    const uint cell = t->out_columns[run->first + i];
    if (cell == NO_CELL) break;
    row->out[cell] = p->accumulate ? results.x + row->out[cell] : results.x;
  }
}

#endif
