// Comes before every kernel. The host defines:
//
//   SCALAR       the type that the kernel works on, with SCALAR_BITS and IS_INTEGER
//   INTEGER      the signed integer of that size
//   WIDTH        scalars in a `vector`: 8 or 16 in the CPU family, 1 in the GPU family
//   MAX_TEAM     the most work-items in a group: 1 in the CPU family
//   MAX_AXES     the loops in a `Shape`
//
// With these, one source serves both families wherever they differ only in who takes which
// element: a CPU work-item walks vectors, and a GPU work-group walks side by side.
//
// From the kernel's spec come its macros, its ARGUMENTS, of which the struct `p` holds all numbers,
// and APPLY_OFFSETS, which moves each pointer to its operand's first cell. A kernel that does without
// that starts with GUARD_LOADS.

#define JOIN_TOKENS(a, b) a##b
#define JOIN(a, b) JOIN_TOKENS(a, b)
#define INLINE static inline __attribute__((always_inline))

#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define IS_CLANG_FOR_CPU 1
#else
#define IS_CLANG_FOR_CPU 0
#endif

// Without the width, clang may split the vectors of a function that is not passed any.
#if IS_CLANG_FOR_CPU
#define OUTLINE static __attribute__((noinline, min_vector_width(512)))
#else
#define OUTLINE static __attribute__((noinline))
#endif

#if WIDTH == 1
#define WIDE(name) name
#define load_whole(p) (*(p))
#define store_whole(value, p) (*(p) = (value))
#define LANES 0
#define FIRST_LANE(x) (x)
#define ANY(condition) (condition)
#else
#define WIDE(name) JOIN(name, WIDTH)
#if IS_CLANG_FOR_CPU
// PoCL's `vload` and `vstore` may move a vector in several pieces.
#define load_whole(p)                               \
  ({                                                \
    __typeof__(WIDE(vload)(0, p)) loaded_;          \
    __builtin_memcpy(&loaded_, p, sizeof(loaded_)); \
    loaded_;                                        \
  })
#define store_whole(value, p)                             \
  ({                                                      \
    const __typeof__(WIDE(vload)(0, p)) stored_ = value;  \
    (void)__builtin_memcpy(p, &stored_, sizeof(stored_)); \
  })
#else
#define load_whole(p) WIDE(vload)(0, p)
#define store_whole(value, p) WIDE(vstore)(value, 0, p)
#endif
#define FIRST_LANE(x) (x).s0
// PoCL's `any` looks at the lanes one by one.
#if IS_CLANG_FOR_CPU && __clang_major__ >= 14
#define ANY(condition) (__builtin_reduce_or(condition) < 0)
#else
#define ANY(condition) any(condition)
#endif
#if WIDTH == 8
#define LANES ((integers)(0, 1, 2, 3, 4, 5, 6, 7))
#else
#define LANES ((integers)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#endif
#endif

typedef SCALAR scalar;
typedef JOIN(SCALAR, 2) scalar2;
typedef JOIN(SCALAR, 4) scalar4;
typedef JOIN(SCALAR, 8) scalar8;
typedef WIDE(SCALAR) vector;
// These have a scalar's size, as a vector's comparisons do.
typedef INTEGER integer;
typedef WIDE(INTEGER) integers;
typedef JOIN(u, INTEGER) word;
typedef WIDE(JOIN(u, INTEGER)) words;
#define as_vector JOIN(as_, WIDE(SCALAR))
#define as_integers JOIN(as_, WIDE(INTEGER))
#define as_words JOIN(as_u, WIDE(INTEGER))
#define convert_vector JOIN(convert_, WIDE(SCALAR))
#define convert_integers JOIN(convert_, WIDE(INTEGER))

#if WIDTH == 1
typedef scalar4 aligned_block;
#else
typedef vector aligned_block;
#endif

#if IS_INTEGER
#define HIGHEST ((scalar)((word)-1 >> 1))
#define LOWEST (-HIGHEST - 1)
#define magnitude(x) as_vector(abs(x))
#else
#define HIGHEST INFINITY
#define LOWEST (-INFINITY)
#define magnitude(x) fabs(x)
#endif

// A constant to the scalar's precision.
#if SCALAR_BITS == 64
#define LITERAL(number) number
#else
#define LITERAL(number) number##f
#endif

// Scalars in a CPU's cache line.
#define LINE (512 / SCALAR_BITS)

// PoCL's own `prefetch` does nothing.
#if IS_CLANG_FOR_CPU
#define PREFETCH(p) __builtin_prefetch((const void *)(size_t)(p))
#else
#define PREFETCH(p)
#endif

// llvmpipe runs code that all its work-items skip, such as a loop's body after the last round. It
// masks the loads there only if their addresses could differ, and cannot tell that this id is zero.
#ifdef LOADS_WHEN_MASKED
#define MAY_DIFFER(pointer) pointer += get_local_id(1),
#else
#define MAY_DIFFER(pointer)
#endif
#define GUARD_LOADS EACH_POINTER(MAY_DIFFER)(void) 0

#define ZERO ((vector)((scalar)0))
#define ONE ((vector)((scalar)1))

#if WIDTH == 1

INLINE vector load(global const scalar *p, uint stride, uint n) { return *p; }
INLINE void store(vector value, global scalar *p, uint stride, uint n) { *p = value; }

#else

// Lanes past `n` repeat the last element, so that they hold ordinary numbers.
OUTLINE vector load_lanes(global const scalar *p, uint stride, uint n) {
  scalar lanes[WIDTH];
#pragma unroll
  for (uint i = 0; i < WIDTH; i++) {
    lanes[i] = *p;
    p += i + 1 < n ? stride : 0;
  }
  return load_whole(lanes);
}

OUTLINE void store_lanes(vector value, global scalar *p, uint stride, uint n) {
  scalar lanes[WIDTH];
  store_whole(value, lanes);
  for (uint i = 0; i < n; i++) p[(size_t)i * stride] = lanes[i];
}

// x86 moves the start of a vector in one instruction, which makes short rows as quick as long ones.
#if IS_CLANG_FOR_CPU && SCALAR_BITS == 32 && defined(__AVX512F__) && WIDTH == 16
#define FIRST_BITS(n) (ushort)((1u << (n)) - 1)
#define load_start(p, n)                                                      \
  as_vector(__builtin_ia32_loadups512_mask((const float *)(size_t)(p),        \
                                           as_float16((vector)(p[n - 1])), FIRST_BITS(n)))
#define store_start(value, p, n) \
  __builtin_ia32_storeups512_mask((float *)(size_t)(p), as_float16(value), FIRST_BITS(n))
#elif IS_CLANG_FOR_CPU && SCALAR_BITS == 32 && defined(__AVX__) && WIDTH == 8
#define load_start(p, n)                                                                     \
  (LANES < (int)n                                                                            \
       ? as_vector(__builtin_ia32_maskloadps256((const float8 *)(size_t)(p), LANES < (int)n)) \
       : (vector)(p[n - 1]))
#define store_start(value, p, n) \
  __builtin_ia32_maskstoreps256((float8 *)(size_t)(p), LANES < (int)n, as_float8(value))
#else
#define load_start(p, n) load_lanes(p, 1, n)
#define store_start(value, p, n) store_lanes(value, p, 1, n)
#endif

// The first `n` of WIDTH elements that lie `stride` apart.
INLINE vector load(global const scalar *p, uint stride, uint n) {
  if (stride == 1) return n >= WIDTH ? load_whole(p) : load_start(p, n);
  if (stride == 0) return (vector)(*p);
  return load_lanes(p, stride, min(n, (uint)WIDTH));
}

INLINE void store(vector value, global scalar *p, uint stride, uint n) {
  if (stride == 1 && n >= WIDTH) {
    store_whole(value, p);
  } else if (stride == 1) {
    store_start(value, p, n);
  } else {
    store_lanes(value, p, stride, min(n, (uint)WIDTH));
  }
}

#endif

// `value` in the first `n` lanes, and `rest` in the others.
INLINE vector first_lanes(vector value, uint n, scalar rest) {
  return LANES < (integer)min(n, (uint)WIDTH) ? value : (vector)(rest);
}

// On vectors of doubles, PoCL's `pow` mixes up the lanes and its `fmod` may never return.
#if WIDTH > 1 && SCALAR_BITS == 64 && !IS_INTEGER
#define DEFINE_BY_LANES(name, function)                                                   \
  OUTLINE vector name(vector a, vector b) {                                               \
    scalar x[WIDTH], y[WIDTH];                                                            \
    store_whole(a, x);                                                                    \
    store_whole(b, y);                                                                    \
    _Pragma("unroll 1") for (uint i = 0; i < WIDTH; i++) x[i] = function(x[i], y[i]);     \
    return load_whole(x);                                                                 \
  }
DEFINE_BY_LANES(raised, pow)
DEFINE_BY_LANES(modulo, fmod)
#else
#define raised pow
#define modulo fmod
#endif

// Defines `scalar name(vector value)`, which combines the lanes.
#define DEFINE_LANE_REDUCTION(name, combine)                             \
  INLINE scalar name(vector value) {                                     \
    FOLD_LANES(combine);                                                 \
    return FIRST_LANE(value);                                            \
  }

// Each step combines the lanes of `value` with those half as far away as the last step did.
#define FOLD_WITH(others, combine)      \
  {                                     \
    const vector x = value, y = others; \
    value = combine;                    \
  }
#if WIDTH == 1
#define FOLD_LANES(combine)
#elif WIDTH == 8
#define FOLD_LANES(combine) \
  FOLD_WITH(x.s45670123, combine) FOLD_WITH(x.s23016745, combine) FOLD_WITH(x.s10325476, combine)
#else
#define FOLD_LANES(combine)                                                       \
  FOLD_WITH(x.s89abcdef01234567, combine) FOLD_WITH(x.s45670123cdef89ab, combine) \
  FOLD_WITH(x.s23016745ab89efcd, combine) FOLD_WITH(x.s1032547698badcfe, combine)
#endif

// Defines `type name(type own, local type *scratch)`, which combines the values of all work-items in
// the group, and gives each of them the result. The group's size is a power of two.
#define DEFINE_MEMBER_REDUCTION(name, type, combine)                     \
  INLINE type name(type own, local type *scratch) {                      \
    if (MAX_TEAM == 1) return own;                                       \
    const uint member = get_local_id(0);                                 \
    scratch[member] = own;                                               \
    for (uint span = get_local_size(0) / 2; span > 0; span /= 2) {       \
      barrier(CLK_LOCAL_MEM_FENCE);                                      \
      if (member < span) {                                               \
        const type x = scratch[member], y = scratch[member + span];      \
        scratch[member] = combine;                                       \
      }                                                                  \
    }                                                                    \
    barrier(CLK_LOCAL_MEM_FENCE);                                        \
    const type total = scratch[0];                                       \
    barrier(CLK_LOCAL_MEM_FENCE);                                        \
    return total;                                                        \
  }

// Defines `scalar name(vector value, local scalar *scratch)`, which does both.
#define DEFINE_TEAM_REDUCTION(name, combine)                             \
  DEFINE_LANE_REDUCTION(name##_of_lanes, combine)                        \
  DEFINE_MEMBER_REDUCTION(name##_of_members, scalar, combine)            \
  INLINE scalar name(vector value, local scalar *scratch) {              \
    return name##_of_members(name##_of_lanes(value), scratch);           \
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

// Steps `task` over the share of the launch's tasks that falls to this group, or this work-item.
#if WIDTH == 1
// A GPU's share is one task. Seeing no loop, its compiler need not keep the arguments in registers.
#define FOR_ONE(task, taker, exists) \
  for (uint task = (taker), task##_left = (exists); task##_left; task##_left = 0)
#define FOR_GROUP_TASKS(task) FOR_ONE(task, get_group_id(0), 1)
#define FOR_ITEM_TASKS(task) FOR_ONE(task, get_global_id(0), task < p.tasks)
#else
#define FOR_SHARE_OF(task, taker) \
  for (uint task = (taker) * p.share, task##_end = min(task + p.share, p.tasks); \
       task < task##_end; task++)
#define FOR_GROUP_TASKS(task) FOR_SHARE_OF(task, get_group_id(0))
#define FOR_ITEM_TASKS(task) FOR_SHARE_OF(task, get_global_id(0))
#endif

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

// Three operands' cells for step `index` of the loops of `shape` from axis `first` outwards. It has
// at most `most` of them, which is a constant.
INLINE uint3 locate_in(const Shape *shape, const uint most, uint first, uint index) {
  uint3 cells = 0;
#if WIDTH == 1
  // Indexing by a variable would put the shape in a GPU's slow memory.
#pragma unroll
#endif
  for (uint i = 0; i < MAX_AXES; i++) {
    if (i < first) continue;
    if (i >= most || i >= shape->rank) break;
    const Axis axis = shape->axes[i];
    const uint rest = i + 1 < most && i + 1 < shape->rank ? index / axis.size : 0;
    cells +=
        (index - rest * axis.size) * (uint3)(axis.strides[0], axis.strides[1], axis.strides[2]);
    index = rest;
  }
  return cells;
}

#define locate(shape, first, index) locate_in(shape, MAX_AXES, first, index)

// Tells the host of a bad value. The kernel has a `Fault` argument called `fault`.
#define REPORT_FAULT() atomic_cmpxchg(fault, 0, p.fault_code)

INLINE uint position_of(uint index, uint size, global uint *fault, uint code) {
  if (index - 1 < size) return index - 1;
  atomic_cmpxchg(fault, 0, code);
  return size;
}

// Checks an index of any type that counts from 1, and returns it counted from 0. A bad one is
// reported, and gives `size`.
#define CHECKED_POSITION(index, size) position_of(convert_uint_sat(index), size, fault, p.fault_code)
