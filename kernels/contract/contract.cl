// The entry of both families' contraction: one work-group for each tile of `out`, or for each part
// of its depth.

TILE_SHAPE kernel void contract(ARGUMENTS) {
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
}
