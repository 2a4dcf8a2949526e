-- What `make check-gpu` demands of a kernel's figures.

local limits = {}

local LEAST_SHARE, LEAST_COVER = 0.7, 0.3
local FLAT = ' ITEMS_M '
local SMALL = ' ITEMS_M=8 ITEMS_N=8 RM=4 RN=4 '

-- Loops that cannot reach that share, by vendor and title. The first row that matches counts.
local LOWER_SHARES = {
  -- One row of work-items uses each value four times, so memory bounds it.
  { '', FLAT, 0 },
  -- Intel takes two instructions for each access to local memory, and these tiles have many.
  { 'intel', SMALL, 0.45 },
  { 'intel', ' R[MN]=4 .* BOUNDED', 0.6 },
  { 'intel', ' R[MN]=4 .*=CELLS', 0.69 },
  -- Padding is tested for each cell, which a narrow tile uses less often.
  { '', SMALL .. '.* BOUNDED', 0.6 },
  { 'amd', '^contract double .* BOUNDED', 0.69 },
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
  local most = vendor.mostRegisters
  demand(not most or figures.registers <= most, 'too many registers')
  if limits.hasLoop(kernel) then
    demand((figures.share or 0) >= leastShare(vendor, kernel), 'too few multiply-adds')
    local isCovered = kernel.title:find(FLAT) or (figures.cover or 0) >= LEAST_COVER
    demand(isCovered, 'waits for its fetches')
  end
  return broken
end

return limits
