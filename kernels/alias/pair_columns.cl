// A running sum is a pair: `sums` holds the rounded ones, and then what they lack.
INLINE scalar2 sum_at(global const scalar *sums, uint count, uint i) {
  return (scalar2)(sums[i], sums[2 * (size_t)count + i]);
}

INLINE scalar excess(scalar2 a, scalar2 b) { return (a.x - b.x) + (a.y - b.y); }

// The first running sum that exceeds `bound`, or `reaches` it; `count` if there is none.
INLINE uint search(global const scalar *sums, uint count, scalar2 bound, bool reaches) {
  uint low = 0, high = count;
  while (low < high) {
    const uint middle = low + (high - low) / 2;
    const scalar over = excess(sum_at(sums, count, middle), bound);
    if (over > 0.0f || (reaches && over == 0.0f)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// The category at `heaviest` pays what rounding leaves unpaid.
kernel void pair_columns(ARGUMENTS) {
  APPLY_OFFSETS;
  global const scalar *deficits = sums, *surpluses = sums + p.tasks;

  FOR_ITEM_TASKS(i) {
    scalar chance = fmin(HEIGHT(i), (scalar)1);
    scalar2 paid = (scalar)0;
    if (HEIGHT(i) > 1.0f) {
      paid = sum_at(surpluses, p.tasks, i);
      const uint last = search(deficits, p.tasks, paid, true);
      if (last < p.tasks) chance = fmax(1.0f - excess(sum_at(deficits, p.tasks, last), paid), (scalar)0);
    } else if (i > 0) {
      paid = sum_at(deficits, p.tasks, i - 1);
    }
    const uint payer = search(surpluses, p.tasks, paid, false);
    chances[i] = chance;
    aliases[i] = payer < p.tasks && HEIGHT(payer) > 1.0f ? payer : min((uint)*heaviest, p.tasks - 1);
  }
}
