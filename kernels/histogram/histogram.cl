// Counts the elements of contiguous rows into equal bins. A task is one chunk of a row.

#pragma OPENCL FP_CONTRACT OFF

kernel void histogram(ARGUMENTS) {
  APPLY_OFFSETS;
  // Elements outside the range go to bin -1, which saves a branch.
  local uint padded[1 + LOCAL_BINS];
  local uint *tallies = padded + 1;
  const scalar margin = limits[0] == limits[1] ? 1.0f : 0.0f;
  const scalar low = limits[0] - margin, high = limits[1] + margin, span = high - low;
  const uint local_bins = p.bins <= LOCAL_BINS ? p.bins : 0;
  if (isinf(low) || isinf(high) || isinf(span)) REPORT_FAULT();

  FOR_GROUP_TASKS(task) {
    const uint row = task / p.chunks, part = task % p.chunks;
    const uint end = min((part + 1) * p.chunk, p.length);
    global const scalar *line = source + (size_t)row * p.length;
    global uint *own = counts + (size_t)row * p.bins;

    for (uint bin = MEMBER; bin <= local_bins; bin += TEAM) padded[bin] = 0;
    TEAM_BARRIER;
    FOR_TEAM(i, part * p.chunk, end) {
      const vector x = load(line + i, 1, end - i);
      const vector fraction = span > 0.0f ? divided(x - low, (vector)(span)) : ONE * 0.5f;
      const integers counted = x >= low && x <= high;
      const vector scaled = counted && fraction > ZERO ? fraction * (scalar)p.bins : ZERO;
      const integers last = (integer)(p.bins - 1);
      integer lanes[WIDTH];
      store_whole(counted ? min(convert_integers(scaled), last) : -1, lanes);
      for (uint lane = 0; lane < min(end - i, (uint)WIDTH); lane++) {
        if (local_bins > 0) {
          TALLY(tallies[lanes[lane]]);
        } else if (lanes[lane] >= 0) {
          atomic_inc(own + lanes[lane]);
        }
      }
    }
    TEAM_BARRIER;
    for (uint bin = MEMBER; bin < local_bins; bin += TEAM) {
      if (tallies[bin] > 0) atomic_add(own + bin, tallies[bin]);
    }
  }
}
