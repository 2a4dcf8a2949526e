// The entry of both families' GEMM: one work-group for each tile of `out`.

#define COUNT(t) +1
#define MOST_TERMS (EACH_A(COUNT))

// Indexing the arguments by a variable would put them in a GPU's slow memory, and crashes Mesa.
#if CPU_TILES || MOST_TERMS == 1 || ITEMS < 64
#define LIST_TERMS
#define KEEP_CORNER
#define CHOOSE_TERM EACH_A(CHOOSE)
#define CHOOSE(t)             \
  if (i == t) {               \
    a = a##t + p.a_offset[t]; \
    b = b##t + p.b_offset[t]; \
    alpha = p.alphas[t];      \
  }
#else
// From a list in local memory, a term takes registers only while it is multiplied. The tile's corner
// goes there too, or the compiler would keep the address of every result from term to term. Every
// work-item writes an entry, because AMD's compiler loads all arguments before the first branch.
typedef struct {
  global const scalar *a, *b;
  uint a_offset, b_offset;
  scalar alpha;
} Term;
#define LIST_TERMS                                                    \
  local Term terms[MOST_TERMS];                                       \
  const uint entry = get_local_id(0) % MOST_TERMS;                    \
  Term listed = {a0, b0, 0, 0, 0};                                    \
  EACH_A(LIST)                                                        \
  terms[entry].a = listed.a, terms[entry].a_offset = listed.a_offset; \
  terms[entry].b = listed.b, terms[entry].b_offset = listed.b_offset; \
  terms[entry].alpha = listed.alpha
#define KEEP_CORNER               \
  local uint corner[2];           \
  corner[0] = m0, corner[1] = n0; \
  barrier(CLK_LOCAL_MEM_FENCE)
#define LIST(t)                                                    \
  listed.a = entry == t ? a##t : listed.a;                         \
  listed.b = entry == t ? b##t : listed.b;                         \
  listed.a_offset = entry == t ? p.a_offset[t] : listed.a_offset;  \
  listed.b_offset = entry == t ? p.b_offset[t] : listed.b_offset;  \
  listed.alpha = entry == t ? p.alphas[t] : listed.alpha;
#define CHOOSE_TERM                                                       \
  a = terms[i].a + terms[i].a_offset, b = terms[i].b + terms[i].b_offset; \
  alpha = terms[i].alpha, m0 = corner[0], n0 = corner[1]
#endif

// The blocks are an argument, because PoCL miscompiles local arrays that reach a function that is
// not inlined. It also miscompiles a kernel with a way around its barriers.
TILE_SHAPE kernel void gemm(ARGUMENTS) {
  LIST_TERMS;
  APPLY_OFFSETS;
  const Geometry g = p.geometry;
  const uint tiles = g.tiles_m * g.tiles_n, own = get_group_id(0) % tiles;
  const uint slab = get_group_id(0) / tiles, k0 = slab % g.splits * g.piece;
  uint m0 = own / g.tiles_n * g.tile_m, n0 = own % g.tiles_n * g.tile_n;
  const uint batch = slab / g.splits;
  const Starts starts = {
      slab * g.out.batch, batch * g.addend.batch,
      {batch * g.a.batch + k0 * g.a.column, batch * g.b.batch + k0 * g.b.row},
  };

  KEEP_CORNER;
  uint i = 0;
  do {
    global const scalar *a = a0, *b = b0;
    scalar alpha = 0;
    CHOOSE_TERM;
    Tile tile;
    start_tile(&tile, &g, m0, n0, min(g.piece, g.k - k0), alpha, out, addend, a, b, &starts, blocks);
    multiply_tile(&tile);
  } while (MOST_TERMS > 1 && ++i < p.terms);
}
