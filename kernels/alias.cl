// Walker's alias tables. Each category has a column of height 1, of which it keeps `chances[i]`,
// and gives the rest to `aliases[i]`.
//
// Weights are scaled to a mean of 1. The deficits of the light categories, laid end to end, are
// paid from the surpluses of the heavy ones, laid end to end. A heavy one pays whole deficits, and
// what it overpays is its own deficit, which the next heavy one pays. So running sums and a binary
// search give every column independently.

#pragma OPENCL FP_CONTRACT OFF

typedef struct {
  uint offset, count, op, share;
} Parameters;

#define HEIGHT(i) (weights[p.offset + (i)] / *total * p.count)

// `gaps` is a row of deficits and a row of surpluses.
kernel void measure_gaps(const Parameters p, global const float *weights,
                         global const float *total, global float *gaps, global uint *fault) {
  FOR_ITEM_TASKS(i, p.count, p.share) {
    const float height = HEIGHT(i);
    if (!(weights[p.offset + i] >= 0.0f && *total > 0.0f && *total < INFINITY)) {
      atomic_cmpxchg(fault, 0, p.op);
    }
    gaps[i] = fmax(1.0f - height, 0.0f);
    gaps[p.count + i] = fmax(height - 1.0f, 0.0f);
  }
}

// A running sum is a pair of floats: `sums` holds the rounded ones, and then what they lack.
INLINE float2 sum_at(global const float *sums, uint count, uint i) {
  return (float2)(sums[i], sums[2 * (size_t)count + i]);
}

INLINE float excess(float2 a, float2 b) { return (a.x - b.x) + (a.y - b.y); }

// The first running sum that exceeds `bound`, or `reaches` it; `count` if there is none.
INLINE uint search(global const float *sums, uint count, float2 bound, bool reaches) {
  uint low = 0, high = count;
  while (low < high) {
    const uint middle = low + (high - low) / 2;
    const float over = excess(sum_at(sums, count, middle), bound);
    if (over > 0.0f || (reaches && over == 0.0f)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// The category at `heaviest` pays what rounding leaves unpaid.
kernel void pair_columns(const Parameters p, global const float *weights,
                         global const float *total, global const float *sums,
                         global const uint *heaviest, global float *chances,
                         global uint *aliases) {
  global const float *deficits = sums, *surpluses = sums + p.count;

  FOR_ITEM_TASKS(i, p.count, p.share) {
    float chance = fmin(HEIGHT(i), 1.0f);
    float2 paid = 0.0f;
    if (HEIGHT(i) > 1.0f) {
      paid = sum_at(surpluses, p.count, i);
      const uint last = search(deficits, p.count, paid, true);
      if (last < p.count) chance = fmax(1.0f - excess(sum_at(deficits, p.count, last), paid), 0.0f);
    } else if (i > 0) {
      paid = sum_at(deficits, p.count, i - 1);
    }
    const uint payer = search(surpluses, p.count, paid, false);
    chances[i] = chance;
    aliases[i] = payer < p.count && HEIGHT(payer) > 1.0f ? payer : min(*heaviest, p.count - 1);
  }
}

typedef struct {
  uint chances_offset, aliases_offset, count, is_integer;
  uint draws, op, share;
} Draws;

// Each draw takes three numbers of 24 bits from `noise`: two pick the column.
kernel void draw_aliased(const Draws p, global const float *chances, global const float *aliases,
                         global const float *noise, global uint *positions, global uint *fault) {
  FOR_ITEM_TASKS(draw, p.draws, p.share) {
    const float3 units = vload3(draw, noise);
    const ulong bits = (ulong)(units.x * 0x1p24f) << 40 | (ulong)(units.y * 0x1p24f) << 16;
    const uint column = mul_hi(bits, (ulong)p.count);
    const float index = aliases[p.aliases_offset + column];
    const uint alias = checked_position(index, p.is_integer, p.count, fault, p.op);
    const bool kept = units.z < chances[p.chances_offset + column] || alias == p.count;
    positions[draw] = kept ? column : alias;
  }
}
