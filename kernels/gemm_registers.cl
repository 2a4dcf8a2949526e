// The register block of the CPU family: MR rows of NV vectors, summed over packed operands. The
// host defines MR, NV, and KC, the most depth of a packed block.

#define NR (NV * WIDTH)
// Padded, so that the rows of a register block fall into different cache sets.
#define A_PITCH (KC + 16)

// Loops over the first `height` rows and `vectors` vectors, which must be constants after inlining.
// The bounds are constant before it, or the loops would not unroll and the sums stay in memory.
#define FOR_ROWS(r) _Pragma("unroll") for (uint r = 0; r < MR; r++) if (r < height)
#define FOR_VECTORS(v) _Pragma("unroll") for (uint v = 0; v < NV; v++) if (v < vectors)

// sums = a * b, for rows of `a` that lie A_PITCH apart, and an aligned panel of `depth` x NR.
INLINE void accumulate(const uint height, const uint vectors, local const float *a,
                       local const float *b, uint depth, real sums[MR][NV]) {
  FOR_ROWS(r) FOR_VECTORS(v) sums[r][v] = ZERO;
#pragma unroll 4
  for (size_t k = 0; k < depth; k++) {
    real panel[NV];
    FOR_VECTORS(v) panel[v] = ((local const real *)b)[k * NV + v];
    FOR_ROWS(r) {
      const real weight = (real)(a[r * A_PITCH + k]);
      FOR_VECTORS(v) sums[r][v] += weight * panel[v];
    }
  }
}
