// Each draw takes three numbers of 24 bits from `noise`: two pick the column.
kernel void draw_aliased(ARGUMENTS) {
  APPLY_OFFSETS;
  FOR_ITEM_TASKS(draw) {
    const float3 units = vload3(draw, noise);
    const ulong bits = (ulong)(units.x * 0x1p24f) << 40 | (ulong)(units.y * 0x1p24f) << 16;
    const uint column = mul_hi(bits, (ulong)p.count);
    const uint alias = CHECKED_POSITION(aliases[column], p.count);
    const bool stays = units.z < chances[column] || alias == p.count;
    positions[draw] = stays ? column : alias;
  }
}
