// The register block of the CPU family: MR rows of NV vectors, summed over packed operands. The
// host defines MR, NV, and KC, the most depth of a packed block.

#if CPU_TILES

#define NR (NV * WIDTH)
// Scalars in a cache line.
#define LINE (512 / SCALAR_BITS)
// Padded, so that the rows of a register block fall into different cache sets.
#define A_PITCH (KC + 16)

// A kernel with blocks of other shapes defines these.
#ifndef MOST_ROWS
#define MOST_ROWS MR
#define MOST_VECTORS NV
#endif

// Loops over the first `height` rows and `vectors` vectors, which must be constants after inlining.
// The bounds are constant before it, or the loops would not unroll and the sums stay in memory.
#define FOR_ROWS(r) _Pragma("unroll") for (uint r = 0; r < MOST_ROWS; r++) if (r < height)
#define FOR_VECTORS(v) _Pragma("unroll") for (uint v = 0; v < MOST_VECTORS; v++) if (v < vectors)

// One step of the depth, in every product of this family. `left` is the scalar of row `r`, and
// `right` is vector `v`. A macro, because OpenCL C 1.2 has no pointer to any address space.
#define MULTIPLY_ADD(sums, left, right)                  \
  {                                                      \
    vector panel[MOST_VECTORS];                          \
    FOR_VECTORS(v) panel[v] = (right);                   \
    FOR_ROWS(r) {                                        \
      const vector weight = (vector)(left);              \
      FOR_VECTORS(v) sums[r][v] += weight * panel[v];    \
    }                                                    \
  }

#ifdef MR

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
    MULTIPLY_ADD(sums, lines[r][k], ((FACTORS_IN const vector *)b)[k * NV + v]);
  }
}

#endif
#endif
