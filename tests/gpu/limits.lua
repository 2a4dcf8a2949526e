-- What `make check-gpu` demands of a kernel's figures.

local limits = {}

local LEAST_SHARE = 0.7
local SMALL = ' ITEMS_M=8 ITEMS_N=8 RM=4 RN=4 '

-- Loops that cannot reach it, by vendor and title. The first row that matches counts.
local LOWER_SHARES = {
  -- One row of work-items uses each value four times, so memory bounds it.
  { '', ' ITEMS_M ', 0 },
  -- Intel takes two instructions for each access to local memory, and this tile has many.
  { 'intel', SMALL, 0.45 },
  -- Padding is tested for each cell, which a narrow tile uses less often.
  { '', SMALL .. '.* BOUNDED', 0.6 },
  { 'intel', ' R[MN]=4 .* BOUNDED', 0.6 },
}

---Whether the kernel is built around the tile loop.
---@param kernel gpu.Kernel
function limits.hasLoop(kernel)
  return kernel.name == 'gemm' or kernel.name == 'contract'
end

local function leastShare(vendor, kernel)
  for _, row in ipairs(LOWER_SHARES) do
    if vendor.name:find(row[1]) and kernel.title:find(row[2]) then return row[3] end
  end
  return LEAST_SHARE
end

---@param kernel gpu.Kernel
---@return string[] broken
function limits.broken(vendor, kernel, figures)
  local broken = {}
  if kernel.isSpare then return broken end
  local function demand(holds, complaint)
    if not holds then broken[#broken + 1] = complaint end
  end
  demand(figures.spills == 0, 'spills')
  demand(figures.scratch == 0, 'uses scratch memory')
  demand(
    not vendor.mostRegisters or figures.registers <= vendor.mostRegisters,
    'too many registers'
  )
  if limits.hasLoop(kernel) then
    demand((figures.share or 0) >= leastShare(vendor, kernel), 'too few multiply-adds')
  end
  return broken
end

return limits
