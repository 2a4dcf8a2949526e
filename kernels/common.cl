// Comes before every kernel. The host defines:
//
//   WIDTH      floats in a `real`: a native vector in the CPU family, 1 in the GPU family
//   MAX_TEAM   the most work-items in a group: 1 in the CPU family
//   MAX_AXES   the loops in a `Shape`
//
// With these, one source serves both families wherever they differ only in who takes which
// element: a CPU work-item walks vectors, and a GPU work-group walks side by side.

#define JOIN_TOKENS(a, b) a##b
#define JOIN(a, b) JOIN_TOKENS(a, b)
#define INLINE static inline __attribute__((always_inline))

#if WIDTH == 1
typedef float real;
typedef int integers;
#define convert_real convert_float
#define as_real as_float
#define as_integers as_int
#define convert_integers convert_int
#define load_whole(p) (*(p))
#define store_whole(value, p) (*(p) = (value))
#define LANES 0
#else
typedef JOIN(float, WIDTH) real;
typedef JOIN(int, WIDTH) integers;
#define convert_real JOIN(convert_float, WIDTH)
#define as_real JOIN(as_float, WIDTH)
#define as_integers JOIN(as_int, WIDTH)
#define convert_integers JOIN(convert_int, WIDTH)
#define load_whole(p) JOIN(vload, WIDTH)(0, p)
#define store_whole(value, p) JOIN(vstore, WIDTH)(value, 0, p)
#if WIDTH == 8
#define LANES ((integers)(0, 1, 2, 3, 4, 5, 6, 7))
#else
#define LANES ((integers)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#endif
#endif

// PoCL's own `prefetch` does nothing.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(p) __builtin_prefetch((const void *)(size_t)(p))
#else
#define PREFETCH(p)
#endif

#define ZERO ((real)(0.0f))
#define ONE ((real)(1.0f))

#if WIDTH == 1

INLINE real load(global const float *p, uint stride, uint n) { return *p; }
INLINE void store(real value, global float *p, uint stride, uint n) { *p = value; }

#else

// Lanes past `n` repeat the last element, so that they hold ordinary numbers.
static __attribute__((noinline)) real load_lanes(global const float *p, uint stride, uint n) {
  float lanes[WIDTH];
  for (uint i = 0; i < WIDTH; i++) lanes[i] = p[(size_t)min(i, n - 1) * stride];
  return load_whole(lanes);
}

static __attribute__((noinline)) void store_lanes(real value, global float *p, uint stride,
                                                  uint n) {
  float lanes[WIDTH];
  store_whole(value, lanes);
  for (uint i = 0; i < n; i++) p[(size_t)i * stride] = lanes[i];
}

// The first `n` of WIDTH elements that lie `stride` apart.
INLINE real load(global const float *p, uint stride, uint n) {
  if (stride == 1 && n >= WIDTH) return load_whole(p);
  if (stride == 0) return (real)(*p);
  return load_lanes(p, stride, min(n, (uint)WIDTH));
}

INLINE void store(real value, global float *p, uint stride, uint n) {
  if (stride == 1 && n >= WIDTH) {
    store_whole(value, p);
  } else {
    store_lanes(value, p, stride, min(n, (uint)WIDTH));
  }
}

#endif

// `value` in the first `n` lanes, and `rest` in the others.
INLINE real first_lanes(real value, uint n, float rest) {
  return LANES < (int)min(n, (uint)WIDTH) ? value : (real)(rest);
}

// Defines `float name(real value, local float *scratch)`, which combines all lanes of all
// work-items in the group, and gives each of them the result. The group's size is a power of two.
#define DEFINE_TEAM_REDUCTION(name, combine)                            \
  INLINE float name(real value, local float *scratch) {                 \
    float lanes[WIDTH];                                                 \
    store_whole(value, lanes);                                          \
    for (uint span = WIDTH / 2; span > 0; span /= 2) {                  \
      for (uint i = 0; i < span; i++) {                                 \
        const float x = lanes[i], y = lanes[i + span];                  \
        lanes[i] = combine;                                             \
      }                                                                 \
    }                                                                   \
    if (MAX_TEAM == 1) return lanes[0];                                 \
    const uint member = get_local_id(0);                                \
    scratch[member] = lanes[0];                                         \
    for (uint span = get_local_size(0) / 2; span > 0; span /= 2) {      \
      barrier(CLK_LOCAL_MEM_FENCE);                                     \
      if (member < span) {                                              \
        const float x = scratch[member], y = scratch[member + span];    \
        scratch[member] = combine;                                      \
      }                                                                 \
    }                                                                   \
    barrier(CLK_LOCAL_MEM_FENCE);                                       \
    const float total = scratch[0];                                     \
    barrier(CLK_LOCAL_MEM_FENCE);                                       \
    return total;                                                       \
  }

#if MAX_TEAM == 1
#define MEMBER 0u
#define TEAM 1u
#else
#define MEMBER ((uint)get_local_id(0))
#define TEAM ((uint)get_local_size(0))
#endif

// Steps `i` over [begin, end), so that the group's work-items share the vectors.
#define FOR_TEAM(i, begin, end) \
  for (uint i = (begin) + MEMBER * WIDTH; i < (end); i += TEAM * WIDTH)

// Steps `task` over this group's share of `tasks`.
#define FOR_GROUP_TASKS(task, tasks, share)                    \
  for (uint task = get_group_id(0) * (share),                  \
            task##_end = min(task + (share), (uint)(tasks));   \
       task < task##_end; task++)

// Steps `task` over this work-item's share of `tasks`.
#define FOR_ITEM_TASKS(task, tasks, share)                     \
  for (uint task = get_global_id(0) * (share),                 \
            task##_end = min(task + (share), (uint)(tasks));   \
       task < task##_end; task++)

// A loop over three operands at once.
typedef struct {
  uint size;
  uint strides[3];
} Axis;

// Innermost axis first.
typedef struct {
  uint rank;
  Axis axes[MAX_AXES];
} Shape;

// Three operands' cells for step `index` of the loops of `shape` from axis `first` outwards.
INLINE uint3 locate(const Shape *shape, uint first, uint index) {
  uint3 cells = 0;
  for (uint i = first; i < MAX_AXES && i < shape->rank; i++) {
    const Axis axis = shape->axes[i];
    const uint rest = i + 1 < shape->rank ? index / axis.size : 0;
    cells +=
        (index - rest * axis.size) * (uint3)(axis.strides[0], axis.strides[1], axis.strides[2]);
    index = rest;
  }
  return cells;
}

// Checks an index counted from 1, and returns it counted from 0. A bad one is recorded for the
// host, and gives `size`.
INLINE uint checked_position(float word, uint is_integer, uint size, global uint *fault, uint op) {
  const uint index = is_integer ? as_uint(word) : convert_uint_sat(word);
  if (index - 1 < size) return index - 1;
  atomic_cmpxchg(fault, 0, op);
  return size;
}
