// The tiles of a contraction, for the loop in `matmul/gpu.cl`. A factor's cell is the sum of one for
// its place across and one for its depth, from two tables in local memory. The work-group renews the
// second for each chunk of the depth, so the loop itself divides nothing.
//
// BOUNDED is 1 if zeros lie around `a`, 2 if around `b`, and else 0. That factor is fetched by cells,
// whose places are summed in the same way: see `Bounds` in `src/ops/contract/mod.rs`.

#if !CPU_TILES

#define HAS_TABLES 1
// A chunk's entries, and then those of the first tile.
#define TABLE (DEPTH_CHUNK + TK)
// There is a pair of tables, across and in depth, for each factor's offsets and for the places.
enum { PLACES = 2, TABLES = BOUNDED ? 3 : 2 };
#define ACROSS_START(table) ((table) == PLACES ? TM + TN : (table) * TM)
// In the tables of the result's rows and columns, beyond its edges. So no register holds the edges.
#define NO_CELL UINT_MAX

// Where the group is large enough, this is no loop.
#define FOR_SHARE(i, count) \
  for (uint i = get_local_id(0) % ITEMS; i < (count); i = (count) <= ITEMS ? (count) : i + ITEMS)

typedef struct {
  uint k_begin, k_end;
  local scalar4 *staged;
  local uint *across, *depths;
  const Parameters *p;
  global scalar *out;
  global const scalar *factors[2];
  local uint *out_rows, *out_columns;
  local scalar *row_biases, *column_biases;
  scalar alpha, activation_limit, activation_value;
  uint accumulate, last_offset, last_place, signs;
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
  if (BOUNDED) t->depths[PLACES * TABLE + entry] = cells.x + t->p->bounds.first;
}

INLINE void locate_depths(const Tile *t, uint k0) {
  FOR_SHARE(k, DEPTH_CHUNK) locate_depth(t, k, k0 + k);
}

INLINE void start_tile(Tile *t, const Parameters *p, Part part, local aligned_block *blocks) {
  local scalar *biases = (local scalar *)blocks + STAGED_SCALARS;
  local uint *out = (local uint *)(biases + TM + TN), *depths = out + TM + TN;
  local uint *across = depths + TABLES * TABLE, *places = across + ACROSS_START(PLACES);
  t->k_begin = part.k0, t->k_end = part.k0 + part.depth;
  t->staged = (local scalar4 *)blocks, t->depths = depths, t->across = across;
  t->p = p, t->out = part.out, t->factors[0] = part.a, t->factors[1] = part.b;
  t->out_rows = out, t->out_columns = out + TM;
  t->alpha = p->alpha, t->accumulate = p->accumulate;
  t->activation_limit = p->activation_limit, t->activation_value = p->activation_value;
  t->last_offset = OFFSET_OF(p->last_bounded_cell);
  t->last_place = p->bounds.last, t->signs = p->bounds.signs;
  t->row_biases = biases, t->column_biases = biases + TM;
  FOR_SHARE(i, TM) {
    const uint3 cells = locate_in(&p->rows, NEST_AXES, 0, within(part.m0 + i, p->m));
    t->out_rows[i] = part.m0 + i < p->m ? part.starts.x + cells.x : NO_CELL;
    across[i] = OFFSET_OF(part.starts.y + cells.y);
    if (BOUNDED == 1) places[i] = cells.z;
    t->row_biases[i] = p->bias_given && p->bias_by_row ? part.bias[cells.z] : 0.0f;
  }
  FOR_SHARE(i, TN) {
    const uint3 cells = locate_in(&p->columns, NEST_AXES, 0, within(part.n0 + i, p->n));
    t->out_columns[i] = part.n0 + i < p->n ? cells.x : NO_CELL;
    across[TM + i] = OFFSET_OF(part.starts.z + cells.z);
    if (BOUNDED == 2) places[i] = cells.y;
    t->column_biases[i] = p->bias_given && !p->bias_by_row ? part.bias[cells.y] : 0.0f;
  }
  FOR_SHARE(k, TK) locate_depth(t, DEPTH_CHUNK + k, part.k0 + k);
  barrier(CLK_LOCAL_MEM_FENCE);
}

// For each cell of a piece, from one pair of tables. `located` is the tile's first entry for the depth.
INLINE uint4 summed_entries(const Tile *t, const uint side, const uint i, uint located,
                            const uint table) {
  const uint2 first = first_piece(side), step = piece_step(side, i);
  local const uint *across = t->across + first.y + (ACROSS_START(table) + step.y);
  local const uint *depths = t->depths + first.x + located + (table * TABLE + step.x);
  if (FETCH_OF(side) != CELLS) return *across + *depths;
  if (IS_DEEP(side)) return *across + *(local const uint4 *)depths;
  return *(local const uint4 *)across + *depths;
}

// Not zero for padding.
#define OUTSIDE(t, places) (((places) | ((t)->last_place - (places))) & (t)->signs)

// NVIDIA skips a load for nothing. Others would branch, so they read any cell in place of a zero.
#define SKIPS_PADDING(side) (BOUNDED == side + 1 && IS_NVIDIA)
#define READS_PADDING(side) (BOUNDED == side + 1 && !IS_NVIDIA)

INLINE scalar4 fetch_piece(const Tile *t, const uint side, const uint i, uint k0, uint located,
                           uint4 skipped) {
  uint4 offsets = summed_entries(t, side, i, located, side);
  if (SKIPS_PADDING(side)) skipped |= OUTSIDE(t, summed_entries(t, side, i, located, PLACES));
  if (READS_PADDING(side)) offsets = min(offsets, (uint4)(t->last_offset));
  return load_piece(side, t->factors[side], offsets, skipped);
}

// Puts in the zeros. That is left until the piece is staged, so that nothing waits for its load.
INLINE scalar4 masked(const Tile *t, const uint side, const uint i, uint located, scalar4 piece) {
  if (!READS_PADDING(side)) return piece;
  const uint4 places = summed_entries(t, side, i, located, PLACES);
  return JOIN(convert_u, JOIN(INTEGER, 4))(OUTSIDE(t, places)) != 0 ? (scalar4)((scalar)0) : piece;
}

typedef struct {
  global scalar *out;
  scalar bias;
} Row;

// A run of four.
typedef struct {
  uint first;
  size_t cell;
  // Whether a vector replaces it, or is added to it.
  bool is_replaced, is_added_to;
  scalar4 biases;
} Columns;

INLINE bool locate_row(Row *row, const Tile *t, uint place) {
  const uint cell = t->out_rows[place];
  row->out = t->out + cell, row->bias = t->row_biases[place];
  return cell != NO_CELL;
}

INLINE void locate_columns(Columns *run, const Tile *t, uint first) {
  run->first = first, run->cell = t->out_columns[first];
  const bool is_vector = t->p->out_in_fours && run->cell != NO_CELL;
  run->is_replaced = is_vector && !t->accumulate, run->is_added_to = is_vector && t->accumulate;
  run->biases = *(local const scalar4 *)(t->column_biases + first);
}

INLINE void store_run(const Tile *t, scalar4 sums, const Row *row, const Columns *run) {
  // Results that are added to others have no activation.
  scalar4 results = t->alpha * sums + (row->bias + run->biases);
  results = ACTIVATED(*t, results);
  if (run->is_replaced) {
    vstore4(results, 0, row->out + run->cell);
  } else if (run->is_added_to) {
    vstore4(results + vload4(0, row->out + run->cell), 0, row->out + run->cell);
  } else {
#pragma unroll 1
    for (uint i = 0; i < 4; i++, results = results.yzwx) {
      const uint cell = t->out_columns[run->first + i];
      if (cell == NO_CELL) break;
      row->out[cell] = t->accumulate ? results.x + row->out[cell] : results.x;
    }
  }
}

#endif
