// The entry of both families' contraction: one work-group for each tile of `out`, or for each part
// of its depth.

TILE_SHAPE kernel void contract(ARGUMENTS) {
  START_FOLLOWERS;
  APPLY_OFFSETS;
  const uint across = get_group_id(0) % p.tiles_n, band = get_group_id(0) / p.tiles_n;
  const uint down = band % p.tiles_m, layer = band / p.tiles_m;
  const uint batch = layer / p.parts, copy = layer % p.parts, k0 = copy * p.tile_k;
  const uint3 starts = (uint3)(p.starts[0] + copy * p.part_stride, p.starts[1], p.starts[2]);
  const Part part = {
      out, a, b, bias + (size_t)batch * p.bias_batch_stride, starts + locate_in(&p.batch, 1, 0, batch),
      down * p.tile_m, across * p.tile_n, k0, min(p.k - k0, p.tile_k),
  };
  Tile tile;
  start_tile(&tile, &p, part, blocks);
  multiply_tile(&tile);

#if HAS_FOLLOWERS
  // They read the tile back from the cache, which keeps their code and registers out of the loop.
  barrier(CLK_GLOBAL_MEM_FENCE);
  // A product in place of the shifts would be narrowed to a few bits, which Oclgrind gets wrong.
  const uint shift = 2 * p.out_in_fours, run = 1 << shift;
  const uint end = p.followers.count > 0 ? TM * TN : 0;
#pragma unroll 1
  for (uint step = MEMBER; step < end >> shift; step += ITEMS) {
    const uint i = step << shift;
    const uint row = tile.out_rows[i / TN], column = tile.out_columns[i % TN];
    if (row != NO_CELL && column != NO_CELL) FOLLOW(out, row + column, run);
  }
#endif
}
