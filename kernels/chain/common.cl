// What the stages of a chain share. A stage is a run of words in the program: its kind, its length,
// the buffer and the offset of each operand, and then a struct of its own.

// One work-item's part of a launch.
typedef struct {
  global uchar *buffers[MAX_BUFFERS];
  global scalar *scratch;
  // The rows that it is working on. `end` may lie past the last.
  uint begin, end;
} Part;

#define STAGE(name, Type) \
  OUTLINE void name(global const uint *stage, global const Type *s, const Part *part)
#define BUFFER(i) part->buffers[stage[2 + 2 * (i)]]
#define OFFSET(i) stage[3 + 2 * (i)]
#define OPERAND(i) ((global scalar *)BUFFER(i) + OFFSET(i))
#define FOR_OWN_ROWS(row, rows) \
  for (size_t row = part->begin, row##_end = min(part->end, rows); row < row##_end; row++)

// Unrolling gains these loops nothing, and makes the kernel slow to compile.
#define PLAIN_LOOP _Pragma("clang loop unroll(disable) vectorize(disable) interleave(disable)")
