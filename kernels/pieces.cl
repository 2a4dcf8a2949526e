// Comes first in every kernel. Launches have one dimension, but a long one is sent in pieces. The
// offset of a piece's second dimension is its first group, and that of its third is the number of
// groups in all. For a whole launch OpenCL gives zero for both. So these four answer for the whole.

#define PIECE_FUNCTION static inline __attribute__((always_inline)) size_t
PIECE_FUNCTION whole_group_id(void) { return get_group_id(0) + get_global_offset(1); }
PIECE_FUNCTION whole_global_id(void) {
  return get_global_id(0) + get_global_offset(1) * get_local_size(0);
}
PIECE_FUNCTION whole_num_groups(void) {
  return get_global_offset(2) > 0 ? get_global_offset(2) : get_num_groups(0);
}

#undef get_group_id
#undef get_global_id
#undef get_num_groups
#undef get_global_size
#define get_group_id(dimension) whole_group_id()
#define get_global_id(dimension) whole_global_id()
#define get_num_groups(dimension) whole_num_groups()
#define get_global_size(dimension) (whole_num_groups() * get_local_size(0))

