// The entry of both families' GEMM: one work-group for each tile of `out`.

// Indexing by a variable would put the terms in a GPU's slow memory, and crashes Mesa.
#define CHOOSE(t)              \
  if (i == t) {                \
    a = a##t + p.a_offset[t];  \
    b = b##t + p.b_offset[t];  \
    alpha = p.alphas[t];       \
  }
#define COUNT(t) +1

// The blocks are an argument, because PoCL miscompiles local arrays that reach a function that is
// not inlined.
kernel void gemm(ARGUMENTS) {
  APPLY_OFFSETS;
  const Geometry g = p.geometry;
  const uint tiles = g.tiles_m * g.tiles_n, own = get_group_id(0) % tiles;
  const uint slab = get_group_id(0) / tiles, k0 = slab % g.splits * g.piece;
  const uint m0 = own / g.tiles_n * g.tile_m, n0 = own % g.tiles_n * g.tile_n;
  const size_t batch = slab / g.splits;
  out += (size_t)slab * g.out.batch;
  addend += batch * g.addend.batch;

  for (uint i = 0; i < (EACH_A(COUNT) == 1 ? 1 : p.terms); i++) {
    global const scalar *a = a0, *b = b0;
    scalar alpha = 0;
    EACH_A(CHOOSE)
    Tile tile = strided_tile(&g, m0, n0, min(g.piece, g.k - k0), alpha, out, addend,
                             CELL(a + batch * g.a.batch, g.a, 0, k0),
                             CELL(b + batch * g.b.batch, g.b, k0, 0), blocks);
    multiply_tile(&tile);
  }
}
