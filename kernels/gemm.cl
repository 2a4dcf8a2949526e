// The entry of both families' GEMM: one work-group for each tile of `out`. The host defines
// MAX_TERMS, and FACTORS(X), which applies X to the number of each factor.

#define FACTOR_PARAMETER(i) global const float *factor##i,
// Choosing among them needs no array of pointers, which a GPU would keep in slow memory.
#define CHOOSE(i) wanted == i ? factor##i :
#define FACTOR(result, number)                 \
  global const float *result;                  \
  {                                            \
    const uint wanted = number;                \
    result = FACTORS(CHOOSE) factor0;          \
  }

// The blocks are a parameter, because PoCL miscompiles local arrays that reach a function that is
// not inlined.
kernel void gemm(const Product p, global float *out, global const float *addend,
                 FACTORS(FACTOR_PARAMETER) local Block *blocks) {
  const uint tiles = p.tiles_m * p.tiles_n, tile = get_group_id(0) % tiles;
  const uint slab = get_group_id(0) / tiles, k0 = slab % p.splits * p.piece;
  const uint m0 = tile / p.tiles_n * p.tile_m, n0 = tile % p.tiles_n * p.tile_n;
  const size_t batch = slab / p.splits;
  out += p.out_offset + (size_t)slab * p.out.batch;
  addend += p.addend_offset + batch * p.addend.batch;

  for (uint i = 0; i < (MAX_TERMS == 1 ? 1 : p.term_count); i++) {
    FACTOR(a, 2 * i)
    FACTOR(b, 2 * i + 1)
    a += p.terms[i].a_offset + batch * p.a.batch;
    b += p.terms[i].b_offset + batch * p.b.batch;
    multiply_tile(&p, m0, n0, min(p.piece, p.k - k0), p.terms[i].alpha, out, addend,
                  CELL(a, p.a, 0, k0), CELL(b, p.b, k0, 0), blocks);
  }
}
