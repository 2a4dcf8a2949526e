-- What `make check-gpu` demands of a kernel's figures.

local limits = {}

local LEAST_SHARE = 0.7

---Whether the kernel is built around the tile loop.
---@param kernel gpu.Kernel
function limits.hasLoop(kernel)
  return kernel.name == 'gemm' or kernel.name == 'contract'
end

-- A tile of one row of work-items uses each value four times, so memory bounds it.
local function leastShare(vendor, kernel)
  if kernel.title:find(' ITEMS_M ') then return 0 end
  return kernel.title:find(' RM=4 RN=4 ') and vendor.leastSmallShare or LEAST_SHARE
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
