// The negative log-likelihood of a batch, and its gradient.

#define TARGET(row) targets[(row) * p.batch.target_stride]
// The class of a row, or `classes` when the row does not count.
#define CLASS_OF(row)                                                 \
  (convert_int_sat(TARGET(row)) == p.batch.ignored ? p.batch.classes  \
                                                   : CHECKED_POSITION(TARGET(row), p.batch.classes))
#define WEIGHT_OF(label) (p.weights_given ? weights[(label) * p.weights_stride] : (scalar)1)
