// What the stages of a chain share. A stage is a run of words in the program: its kind, its length,
// the buffer and the offset of each operand, and then a struct of its own.

// The part of a launch for one of a CPU's work-items, or one of a GPU's work-groups.
typedef struct {
#if WIDTH > 1
  global uchar *buffers[MAX_BUFFERS];
  global scalar *scratch;
#else
  global uchar *local *buffers;
  local scalar *scratch;
#endif
  // The rows that it is working on. `end` may lie past the last.
  uint begin, end;
} Part;

#if WIDTH > 1
#define STAGE_LINKAGE OUTLINE
#define TEAM_SCRATCH 0
#define MEET
#else
#define STAGE_LINKAGE INLINE
#define TEAM_SCRATCH part->scratch
// A loop with barriers must end with one. Otherwise PoCL may run its last inner loop for all members
// as often as for the first.
#define MEET barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

#define STAGE(name, Type) \
  STAGE_LINKAGE void name(global const uint *stage, global const Type *s, const Part *part)
#define RUN_STAGE(kind, function, Type) \
  case kind: function(stage, (global const Type *)(stage + STAGE_HEAD), &part); break;
#define BUFFER(i) part->buffers[stage[2 + 2 * (i)]]
#define OFFSET(i) stage[3 + 2 * (i)]
#define OPERAND(i) ((global scalar *)BUFFER(i) + OFFSET(i))
#define FOR_OWN_ROWS(row, rows) \
  for (size_t row = part->begin, row##_end = min(part->end, rows); row < row##_end; row++)

// After a MapStage come its numbers, the sizes of its loops, its views and its instructions. A view
// has these words, and then its stride in each loop. An instruction has 8 bytes: its code, its
// output, and its five inputs, which are views or else numbers.
enum { VIEW_BUFFER, VIEW_OFFSET, VIEW_TYPE, VIEW_IS_READ, VIEW_STRIDES };
#define UNPACK_MAP(s)                                                                       \
  const uint loops = s->loops, view_count = s->views, view_words = VIEW_STRIDES + loops;    \
  global const scalar *numbers = (global const scalar *)(s + 1);                            \
  global const uint *sizes = (global const uint *)(numbers + s->numbers);                   \
  global const uint *views = sizes + loops;                                                 \
  global const uchar *instructions = (global const uchar *)(views + view_count * view_words)

// Unrolling gains these loops nothing, and makes the kernel slow to compile.
#if WIDTH > 1
#define PLAIN_LOOP _Pragma("clang loop unroll(disable) vectorize(disable) interleave(disable)")
#else
#define PLAIN_LOOP _Pragma("unroll 1")
#endif
