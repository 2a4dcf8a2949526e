// Writes elements of any size. Each has three words: its cell, and its low and high bits.

kernel void scatter_cells(ARGUMENTS) {
  GUARD_LOADS;
  FOR_ITEM_TASKS(task) {
    const uint3 entry = vload3(task, cells);
    switch (p.bytes) {
      case 1: buffer[entry.x] = (uchar)entry.y; break;
      case 2: ((global ushort *)buffer)[entry.x] = (ushort)entry.y; break;
      case 4: ((global uint *)buffer)[entry.x] = entry.y; break;
      default: ((global ulong *)buffer)[entry.x] = upsample(entry.z, entry.y);
    }
  }
}
