// Transposes WIDTH vectors in registers, for the CPU family.

#if WIDTH > 1

#define FOR_LANES(i) _Pragma("unroll") for (uint i = 0; i < WIDTH; i++)

// PoCL builds `shuffle2` from small pieces, which the compiler then shuffles one by one.
#if IS_CLANG_FOR_CPU
#define SHUFFLE(x, y, ...) __builtin_shufflevector(x, y, __VA_ARGS__)
#else
#define SHUFFLE(x, y, ...) shuffle2(x, y, (words)(__VA_ARGS__))
#endif

// Of two vectors, the even or odd lanes within each run of four, and the even or odd runs.
#define PAIRS(i) i, i + 2, WIDTH + i, WIDTH + i + 2
#define FOUR(i) 4 * (i), 4 * (i) + 1, 4 * (i) + 2, 4 * (i) + 3
#if WIDTH == 8
#define EVERY_OTHER_LANE(i) PAIRS(i), PAIRS(i + 4)
#define EVERY_OTHER_RUN(i) FOUR(i), FOUR(i + 2)
#else
#define EVERY_OTHER_LANE(i) PAIRS(i), PAIRS(i + 4), PAIRS(i + 8), PAIRS(i + 12)
#define EVERY_OTHER_RUN(i) FOUR(i), FOUR(i + 2), FOUR(i + 4), FOUR(i + 6)
#endif

INLINE void transpose_vectors(vector rows[WIDTH]) {
#define ROUND(distance, order)                        \
  FOR_LANES(i) if ((i & distance) == 0) {             \
    const vector x = rows[i], y = rows[i + distance]; \
    rows[i] = SHUFFLE(x, y, order(0));                \
    rows[i + distance] = SHUFFLE(x, y, order(1));     \
  }
  ROUND(1, EVERY_OTHER_LANE)
  ROUND(2, EVERY_OTHER_LANE)
  ROUND(4, EVERY_OTHER_RUN)
#if WIDTH == 16
  ROUND(8, EVERY_OTHER_RUN)
#endif
}

#endif
