// The register block of the CPU family: MR rows of NV vectors, summed over packed operands. The
// host defines MR, NV, and KC, the most depth of a packed block.

#if CPU_TILES

#define NR (NV * WIDTH)
// Scalars in a cache line.
#define LINE (512 / SCALAR_BITS)
// Padded, so that the rows of a register block fall into different cache sets.
#define A_PITCH (KC + 16)

// Loops over the first `height` rows and `vectors` vectors, which must be constants after inlining.
// The bounds are constant before it, or the loops would not unroll and the sums stay in memory.
#define FOR_ROWS(r) _Pragma("unroll") for (uint r = 0; r < MR; r++) if (r < height)
#define FOR_VECTORS(v) _Pragma("unroll") for (uint v = 0; v < NV; v++) if (v < vectors)

// Factors are packed into local memory, with whole blocks of rows, unless the host defines this.
#ifdef IN_PLACE
#define FACTORS_IN global
#define FACTORS_ARE_PADDED false
#else
#define FACTORS_IN local
#define FACTORS_ARE_PADDED true
#endif

// sums = a * b, for `rows` rows of `a` that lie `pitch` apart, and an aligned panel of
// `depth` x NR. Rows past the end repeat the last.
INLINE void accumulate_rows(const uint height, const uint vectors, FACTORS_IN const scalar *a,
                            size_t pitch, uint rows, FACTORS_IN const scalar *b, uint depth,
                            vector sums[MR][NV]) {
  FACTORS_IN const scalar *lines[MR];
  FOR_ROWS(r) lines[r] = a + (r < rows ? r : rows - 1) * pitch;
  FOR_ROWS(r) FOR_VECTORS(v) sums[r][v] = ZERO;
#pragma unroll 4
  for (size_t k = 0; k < depth; k++) {
    vector panel[NV];
    FOR_VECTORS(v) panel[v] = ((FACTORS_IN const vector *)b)[k * NV + v];
    FOR_ROWS(r) {
      const vector weight = (vector)(lines[r][k]);
      FOR_VECTORS(v) sums[r][v] += weight * panel[v];
    }
  }
}

#endif
