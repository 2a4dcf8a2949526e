// For kernels that sum along lines and then rewrite them. The host defines ACROSS: whether a
// work-item takes a vector of neighbouring lines, or else a work-group shares one line.
//
// What a line has one of, such as its sum, is a vector either way. The kernel calls the number of
// lines from its first one to the last neighbour `lines`, and has a `scratch` of MAX_TEAM scalars.

#if ACROSS

#define LINES WIDTH
#define FOR_TASKS FOR_ITEM_TASKS
#define IS_LEADER true
#define FETCH(at, stride) load(at, stride, lines)
#define PUT(value, at, stride) store(value, at, stride, lines)
#define OF_LINE(reduction, value) (value)
#define ONLY_LINE(value, n) (value)

#else

#define LINES 1
#define FOR_TASKS FOR_GROUP_TASKS
#define IS_LEADER (MEMBER == 0)
#define FETCH(at, stride) ((vector)(*(at)))
#define PUT(value, at, stride) (*(at) = FIRST_LANE((value)))
#define OF_LINE(reduction, value) ((vector)(reduction(value, scratch)))
// Zeros in the lanes past the line's end.
#define ONLY_LINE(value, n) first_lanes(value, n, 0)

#endif

DEFINE_TEAM_REDUCTION(team_sum, x + y)

// Runs the statements for each vector of the cells from `start` to `stop`, of which `n` are left at
// `cell`. Whole vectors get code of their own.
#define EACH_VECTOR(start, stop, statements)                                            \
  {                                                                                     \
    size_t cell = (start) + MEMBER * WIDTH;                                             \
    for (const uint n = WIDTH; cell + WIDTH <= (stop); cell += TEAM * WIDTH) {          \
      statements;                                                                       \
    }                                                                                   \
    if (WIDTH > 1 && cell < (stop)) {                                                   \
      const uint n = ((stop) - cell) % WIDTH;                                           \
      statements;                                                                       \
    }                                                                                   \
  }
#define AT(name) load(name + cell, 1, n)
