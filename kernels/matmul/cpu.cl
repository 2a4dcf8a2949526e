// The tile loop of the CPU family. A file before this one says what a `Tile` is, and how its factors
// are loaded and its results stored: `cpu_strided.cl` for GEMM, `contract/cpu.cl` for convolution.

#if CPU_TILES

// A block of the second factor stays in the second-level cache, and a band of the first in the
// first-level one.
INLINE void multiply_tile(Tile *tile) {
  const Blocking whole = tile->blocking;
  Block block = {0};
  for (block.k0 = 0; block.k0 < whole.depth; block.k0 += whole.block_depth) {
    block.depth = min(whole.depth - block.k0, whole.block_depth);
    load_columns(tile, block);
    for (block.m0 = 0; block.m0 < whole.rows; block.m0 += whole.block_rows) {
      block.rows = min(whole.rows - block.m0, whole.block_rows);
      load_rows(tile, block);
      for (uint row = 0; row < block.rows; row += whole.band_rows) multiply_band(tile, block, row);
      store_rows(tile, block);
    }
  }
}

#endif
