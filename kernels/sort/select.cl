// Finds the element that a stable sort would put at one rank of each contiguous row, without
// sorting. Rounds of `tally_candidates` and `choose_digit` fix its key a byte at a time, and
// `collect` then copies it, with or without all that come before it.

#define DIGITS 256u
#define DESCENDING p.round.rows.descending
#define IS_FIRST (p.round.shift == SCALAR_BITS - 8)

// What is known of a row's wanted element: its key's leading bytes, and its rank among the
// candidates, which are the elements that share them.
typedef struct {
  word key, rank;
} Target;

// A chunk's candidates by their next byte, and its elements that come before all candidates.
typedef struct {
  uint counts[DIGITS], before;
} Tally;

#define targets ((global Target *)target_words)
#define tallies ((global Tally *)tally_words)

// The keys of WIDTH elements, less `base`. Lanes past `n` repeat the last.
INLINE words keys_from(global const scalar *at, uint n, uint descending, word base) {
  return keys_of(load(at, 1, n), descending) - base;
}
