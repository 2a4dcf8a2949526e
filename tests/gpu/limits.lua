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

-- Kernels that need more than 128 registers, in the same way.
local ALLOWANCES = {
  { 'nvidia', '^contract float .* RM=8 RN=8 ', { spills = 64 } },
  { '', '^contract double ', { registers = 192 } },
}

---Whether the kernel is built around the tile loop.
---@param kernel gpu.Kernel
function limits.hasLoop(kernel)
  return kernel.name == 'gemm' or kernel.name == 'contract'
end

local function lookUp(rows, vendor, kernel)
  for _, row in ipairs(rows) do
    if vendor.name:find(row[1]) and kernel.title:find(row[2]) then return row[3] end
  end
end

---@param kernel gpu.Kernel
---@return string[] broken
function limits.broken(vendor, kernel, figures)
  local broken = {}
  if kernel.isSpare then return broken end
  local function demand(holds, complaint)
    if not holds then broken[#broken + 1] = complaint end
  end
  local allowed = lookUp(ALLOWANCES, vendor, kernel) or {}
  local mostRegisters = allowed.registers or vendor.mostRegisters
  demand(figures.spills <= (allowed.spills or 0), 'spills')
  demand(figures.scratch <= (allowed.spills or 0), 'uses scratch memory')
  demand(not mostRegisters or figures.registers <= mostRegisters, 'too many registers')
  if limits.hasLoop(kernel) then
    local leastShare = lookUp(LOWER_SHARES, vendor, kernel) or LEAST_SHARE
    demand((figures.share or 0) >= leastShare, 'too few multiply-adds')
  end
  return broken
end

return limits
