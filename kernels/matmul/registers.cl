// The register blocks of the CPU family: rows of vectors that are summed at once. For GEMM the host
// defines MR rows of NV vectors.

#if CPU_TILES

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
    vector second_[MOST_VECTORS];                        \
    FOR_VECTORS(v) second_[v] = (right);                 \
    FOR_ROWS(r) {                                        \
      const vector weight = (vector)(left);              \
      FOR_VECTORS(v) sums[r][v] += weight * second_[v];  \
    }                                                    \
  }

#endif
