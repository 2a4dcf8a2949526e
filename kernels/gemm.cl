// The entry of both families' GEMM: one work-group for each tile of `out`. The host defines
// MAX_TERMS, and TERMS(X), which applies X to the number of each term.

#define FACTORS(t) global const float *a##t, global const float *b##t,
// Indexing by a variable would put the terms in a GPU's slow memory, and crashes Mesa.
#define CHOOSE(t)                     \
  if (i == t) {                       \
    a = a##t + p.terms[t].a_offset;   \
    b = b##t + p.terms[t].b_offset;   \
    alpha = p.terms[t].alpha;         \
  }

// The blocks are a parameter, because PoCL miscompiles local arrays that reach a function that is
// not inlined.
kernel void gemm(const Product p, global float *out, global const float *addend,
                 TERMS(FACTORS) local Block *blocks) {
  const uint tiles = p.tiles_m * p.tiles_n, tile = get_group_id(0) % tiles;
  const uint slab = get_group_id(0) / tiles, k0 = slab % p.splits * p.piece;
  const uint m0 = tile / p.tiles_n * p.tile_m, n0 = tile % p.tiles_n * p.tile_n;
  const size_t batch = slab / p.splits;
  out += p.out_offset + (size_t)slab * p.out.batch;
  addend += p.addend_offset + batch * p.addend.batch;

  for (uint i = 0; i < (MAX_TERMS == 1 ? 1 : p.term_count); i++) {
    global const float *a = a0, *b = b0;
    float alpha = 0.0f;
    TERMS(CHOOSE)
    multiply_tile(&p, m0, n0, min(p.piece, p.k - k0), alpha, out, addend,
                  CELL(a + batch * p.a.batch, p.a, 0, k0), CELL(b + batch * p.b.batch, p.b, k0, 0),
                  blocks);
  }
}
