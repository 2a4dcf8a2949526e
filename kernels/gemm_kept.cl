// One or two products for CPUs, whose second factors `gemm_pack.cl` has packed beforehand, and
// whose first have dense rows. Nothing is copied here.

typedef struct {
  uint m, n, k;
  uint tile_m, tile_n, tiles_n, tiles;
  uint out_offset, out_row, out_column;
  uint addend_offset, addend_row, addend_column;
  uint a_offset, a_row;
  float alpha, beta;
} Product;

typedef struct {
  uint count;
  Product products[2];
} Parameters;

static __attribute__((noinline)) void multiply_tile(const Product *p, uint tile, global float *out,
                                                    global const float *addend,
                                                    global const float *a, global const float *b) {
  const uint m_begin = tile / p->tiles_n * p->tile_m, m_end = min(p->m, m_begin + p->tile_m);
  const uint n_begin = tile % p->tiles_n * p->tile_n, n_end = min(p->n, n_begin + p->tile_n);
  const uint block_depth = depth_of_blocks(p->k);
  for (uint k0 = 0; k0 < p->k; k0 += block_depth) {
    // Later blocks add to what the first one stored.
    const bool fresh = k0 == 0 && p->beta != 0.0f;
    global const float *earlier = fresh ? addend + p->addend_offset : out + p->out_offset;
    Target t = {0, 0, p->out_row, p->out_column, fresh ? p->addend_row : p->out_row,
                fresh ? p->addend_column : p->out_column, p->alpha, k0 == 0 ? p->beta : 1.0f};
    for (uint n0 = n_begin; n0 < n_end; n0 += NR) {
      for (uint m0 = m_begin; m0 < m_end; m0 += MR) {
        t.out = out + p->out_offset + m0 * t.out_row + n0 * t.out_column;
        t.addend = earlier + m0 * t.addend_row + n0 * t.addend_column;
        multiply_block(a + p->a_offset + (size_t)m0 * p->a_row + k0, p->a_row,
                       b + (size_t)n0 * p->k + k0 * NR, min(p->k - k0, block_depth), &t,
                       min(m_end - m0, (uint)MR), min(n_end - n0, (uint)NR));
      }
    }
  }
}

#define OPERANDS(i)                                                                 \
  global float *out##i, global const float *addend##i, global const float *a##i,    \
      global const float *b##i

// Neighbouring work-items take one tile of each product, so that each core gets a like share.
kernel void gemm_kept(const Parameters p, OPERANDS(0), OPERANDS(1)) {
  const uint second = get_group_id(0) % p.count, tile = get_group_id(0) / p.count;
  if (tile >= p.products[second].tiles) return;
  multiply_tile(&p.products[second], tile, second ? out1 : out0, second ? addend1 : addend0,
                second ? a1 : a0, second ? b1 : b0);
}
