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

// Where the group is large enough, this is no loop.
#define FOR_SHARE(i, count) \
  for (uint i = get_local_id(0) % ITEMS; i < (count); i = (count) <= ITEMS ? (count) : i + ITEMS)

typedef struct {
  uint depth;
  local scalar4 *staged;
  // A table for each factor, and one for the places.
  local uint *depths;
  const Parameters *p;
  Part part;
  local uint *out_rows, *out_columns;
  local scalar *row_biases, *column_biases;
  // Up to the result's edges.
  uint rows, columns;
  scalar alpha, activation_limit, activation_value;
  bool accumulate, stores_fours;
  // For the places of this work-item's pieces.
  uint offsets[2][MOST_PIECES], places[MOST_PIECES];
} Tile;

// Beyond the end, the last run of four repeats.
INLINE uint within(uint i, uint count) {
  return min(i, min(((count - 1) & ~3u) + i % 4, count - 1));
}

// Entries beyond the depth serve no load. A branch around them would cost NVIDIA's tile loop the
// registers that a warp shares.
INLINE void locate_depth(const Tile *t, uint entry, uint k) {
  const uint3 cells = locate_in(&t->p->depth, NEST_AXES, 0, t->part.k0 + k);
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
  *t = (Tile){
      part.depth, (local scalar4 *)blocks, depths,
      p, part, out, out + TM, biases, biases + TM,
      p->m - part.m0, p->n - part.n0, p->alpha, p->activation_limit, p->activation_value,
      p->accumulate, p->out_in_fours && !p->accumulate,
  };
  FOR_SHARE(i, TM) {
    const uint3 cells = locate_in(&p->rows, NEST_AXES, 0, within(part.m0 + i, p->m));
    t->out_rows[i] = part.starts.x + cells.x;
    across[i] = part.starts.y + cells.y;
    if (BOUNDED == 1) places[i] = cells.z;
    t->row_biases[i] = p->bias_given && p->bias_by_row ? part.bias[cells.z] : 0.0f;
  }
  FOR_SHARE(i, TN) {
    const uint3 cells = locate_in(&p->columns, NEST_AXES, 0, within(part.n0 + i, p->n));
    t->out_columns[i] = cells.x;
    across[TM + i] = part.starts.z + cells.z;
    if (BOUNDED == 2) places[i] = cells.y;
    t->column_biases[i] = p->bias_given && !p->bias_by_row ? part.bias[cells.y] : 0.0f;
  }
  FOR_SHARE(k, TK) locate_depth(t, DEPTH_CHUNK + k, k);
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_PIECES(side, i) t->offsets[side][i] = OFFSET_OF(across[side * TM + piece_start(side, i).y]);
  FOR_PIECES(side, i) if (BOUNDED == side + 1) t->places[i] = places[piece_start(side, i).y];
}

// `located` is the tile's first entry in the tables.
INLINE void fetch_piece(Piece *piece, const Tile *t, const uint side, const uint i, uint k0,
                        uint located) {
  local const uint *entries = t->depths + first_piece(side).x + located;
  uint offset = t->offsets[side][i] + entries[side * TABLE + piece_step(side, i).x];
  // In place of a zero, it reads any cell.
  if (BOUNDED == side + 1) offset = min(offset, OFFSET_OF(t->p->last_bounded_cell));
  load_piece(piece, side, side ? t->part.b : t->part.a, offset);
}

// Puts in the zeros. That is left until the piece is staged, so that nothing waits for its load.
INLINE void mask_piece(Piece *piece, const Tile *t, const uint side, const uint i, uint located) {
  if (BOUNDED != side + 1) return;
  local const uint *entries = t->depths + 2 * TABLE + first_piece(side).x + located;
  const uint place = t->places[i] + entries[piece_step(side, i).x];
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

INLINE Row row_at(const Tile *t, uint row) {
  return (Row){t->part.out + t->out_rows[row], t->row_biases[row]};
}

INLINE void locate_columns(Columns *run, const Tile *t, uint first) {
  run->first = first, run->cell = t->out_columns[first];
  run->is_vector = t->stores_fours && first < t->columns;
  run->biases = *(local const scalar4 *)(t->column_biases + first);
}

INLINE void store_run(const Tile *t, scalar4 sums, const Row *row, const Columns *run) {
  // Results that are added to others have no activation.
  scalar4 results = t->alpha * sums + (row->bias + run->biases);
  results = ACTIVATED(*t, results);
  if (run->is_vector) {
    vstore4(results, 0, row->out + run->cell);
    return;
  }
  for (uint i = run->first; i < min(t->columns, run->first + 4); i++, results = results.yzwx) {
    global scalar *cell = row->out + t->out_columns[i];
    *cell = t->accumulate ? results.x + *cell : results.x;
  }
}

#endif
