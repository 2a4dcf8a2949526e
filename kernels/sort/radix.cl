// One pass of a stable radix sort of contiguous rows takes three launches. BITS is the size of a
// digit. A task is one chunk of a row, and `counts` is rows x DIGITS x chunks.

#define DIGITS (1u << BITS)
#define DIGIT(value) ((uint)(key_of(value, p.pass.rows.descending) >> p.pass.shift) & (DIGITS - 1))
#define FOR_DIGITS(digit) for (uint digit = MEMBER; digit < DIGITS; digit += TEAM)
#define COUNT(digit) counts[((size_t)row * DIGITS + (digit)) * p.pass.chunks + part]
