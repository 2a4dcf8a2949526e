// Counts the elements of contiguous rows into equal bins. A task is one chunk of a row.

#pragma OPENCL FP_CONTRACT OFF

kernel void histogram(ARGUMENTS) {
  APPLY_OFFSETS;
  local uint tallies[LOCAL_BINS];
  const scalar margin = limits[0] == limits[1] ? 1.0f : 0.0f;
  const scalar low = limits[0] - margin, high = limits[1] + margin, span = high - low;
  const uint local_bins = p.bins <= LOCAL_BINS ? p.bins : 0;
  if (isinf(low) || isinf(high) || isinf(span)) REPORT_FAULT();

  FOR_GROUP_TASKS(task) {
    const uint row = task / p.chunks, part = task % p.chunks;
    const uint end = min((part + 1) * p.chunk, p.length);
    global const scalar *line = source + (size_t)row * p.length;
    global uint *own = counts + (size_t)row * p.bins;

    for (uint bin = MEMBER; bin < local_bins; bin += TEAM) tallies[bin] = 0;
    TEAM_BARRIER;
    for (uint i = part * p.chunk + MEMBER; i < end; i += TEAM) {
      const scalar x = line[i], fraction = span > 0.0f ? (x - low) / span : 0.5f;
      if (!(x >= low && x <= high)) continue;
      const uint bin = min((uint)(fraction * p.bins), p.bins - 1);
      if (local_bins > 0) {
        TALLY(tallies[bin]);
      } else {
        atomic_inc(own + bin);
      }
    }
    TEAM_BARRIER;
    for (uint bin = MEMBER; bin < local_bins; bin += TEAM) {
      if (tallies[bin] > 0) atomic_add(own + bin, tallies[bin]);
    }
  }
}
