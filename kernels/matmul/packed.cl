// One or two products for CPUs, whose second factors `pack.cl` has packed beforehand, and whose
// first have dense rows. Nothing is copied here.

OUTLINE void multiply_tile(const PackedProduct *p, uint tile, global scalar *out,
                           global const scalar *addend, global const scalar *a,
                           global const scalar *b) {
  const uint m_begin = tile / p->tiles_n * p->tile_m, m_end = min(p->m, m_begin + p->tile_m);
  const uint n_begin = tile % p->tiles_n * p->tile_n, n_end = min(p->n, n_begin + p->tile_n);
  const uint block_depth = depth_of_blocks(p->k);
  for (uint k0 = 0; k0 < p->k; k0 += block_depth) {
    // Later blocks add to what the first one stored.
    const bool fresh = k0 == 0 && p->beta != 0.0f;
    global const scalar *earlier = fresh ? addend : out;
    const Strides strides = fresh ? p->addend : p->out;
    Target t = {0, 0, p->out.row, p->out.column, strides.row, strides.column,
                p->alpha, k0 == 0 ? p->beta : 1.0f};
    for (uint n0 = n_begin; n0 < n_end; n0 += NR) {
      for (uint m0 = m_begin; m0 < m_end; m0 += MR) {
        t.out = out + m0 * t.out_row + n0 * t.out_column;
        t.addend = earlier + m0 * t.addend_row + n0 * t.addend_column;
        multiply_block(a + (size_t)m0 * p->a_row + k0, p->a_row, b + (size_t)n0 * p->k + k0 * NR,
                       min(p->k - k0, block_depth), &t, min(m_end - m0, (uint)MR),
                       min(n_end - n0, (uint)NR));
      }
    }
  }
}

#define OWN(name) (second ? name##1 : name##0) + p.name##_offset[second]

// Neighbouring work-items take one tile of each product, so that each core gets a like share.
kernel void gemm_packed(ARGUMENTS) {
  const uint second = get_group_id(0) % p.count, tile = get_group_id(0) / p.count;
  if (tile >= p.products[second].tiles) return;
  multiply_tile(&p.products[second], tile, OWN(out), OWN(addend), OWN(a), OWN(panels));
}
