-- Finds the loop that multiplies in a compiler's listing.

local listing = {}

---@class gpu.Instruction
---@field label? string the line names a place, and is no instruction
---@field multiplies? boolean
---@field isDouble? boolean a multiply-add of doubles counts as two, since no GPU issues it faster
---@field waits? boolean counts as no instruction, since NVIDIA writes it into the one that waits
---@field fetches? boolean loads from global memory
---@field stages? boolean needs what was fetched: a store to local memory, or a wait for the load
---@field targets? string[] the labels that it may jump to
---@field ends? boolean control never reaches the next line

local function weightOf(instruction)
  if instruction.waits then return 0 end
  return instruction.multiplies and instruction.isDouble and 2 or 1
end

-- Runs of instructions that are entered at the top and left at the bottom.
local function blocksOf(text, read)
  local blocks, named, falls, open = {}, {}, false, false
  local function begin()
    local block = { size = 0, multiplyAdds = 0, successors = {}, targets = {}, instructions = {} }
    if falls then table.insert(blocks[#blocks].successors, block) end
    blocks[#blocks + 1], falls, open = block, true, true
    return block
  end
  for line in text:gmatch('[^\n]+') do
    local instruction = read(line)
    if instruction and instruction.label then
      named[instruction.label] = begin()
    elseif instruction then
      local block = open and blocks[#blocks] or begin()
      local weight = weightOf(instruction)
      table.insert(block.instructions, instruction)
      block.size = block.size + weight
      block.multiplyAdds = block.multiplyAdds + (instruction.multiplies and weight or 0)
      block.targets, falls = instruction.targets or {}, not instruction.ends
      open = falls and #block.targets == 0
    end
  end
  for _, block in ipairs(blocks) do
    for _, target in ipairs(block.targets) do
      block.successors[#block.successors + 1] = named[target]
    end
  end
  return blocks
end

-- The sets of `blocks` in which each can reach itself and the others, by Tarjan's method.
local function cyclesAmong(blocks)
  local allowed, order, lowest, stack, cycles, count = {}, {}, {}, {}, {}, 0
  for _, block in ipairs(blocks) do
    allowed[block] = true
  end
  local function visit(block)
    count = count + 1
    order[block], lowest[block] = count, count
    local place, repeats = #stack + 1, false
    stack[place] = block
    for _, successor in ipairs(block.successors) do
      if allowed[successor] and not order[successor] then visit(successor) end
      if allowed[successor] then lowest[block] = math.min(lowest[block], lowest[successor]) end
      repeats = repeats or successor == block
    end
    if lowest[block] < order[block] then return end
    if repeats or #stack > place then cycles[#cycles + 1] = { unpack(stack, place) } end
    for i = #stack, place, -1 do
      allowed[stack[i]], stack[i] = nil, nil
    end
  end
  for _, block in ipairs(blocks) do
    if not order[block] then visit(block) end
  end
  return cycles
end

local function total(blocks, field)
  local sum = 0
  for _, block in ipairs(blocks) do
    sum = sum + block[field]
  end
  return sum
end

-- A loop without the blocks at which it is entered, which leaves only the loops inside it.
local function interior(cycle, blocks)
  local inside, kept = {}, {}
  for _, block in ipairs(cycle) do
    inside[block] = 'kept'
  end
  for _, block in ipairs(blocks) do
    for _, successor in ipairs(inside[block] and {} or block.successors) do
      inside[successor] = inside[successor] and 'entry'
    end
  end
  for _, block in ipairs(cycle) do
    if inside[block] == 'kept' and block ~= cycle[1] then kept[#kept + 1] = block end
  end
  return kept
end

-- The innermost loop among `some` that still holds most of the multiply-adds.
local function multiplying(some, blocks, least)
  local best
  for _, cycle in ipairs(cyclesAmong(some)) do
    local count = total(cycle, 'multiplyAdds')
    if count > least then
      best, least = cycle, count
    end
  end
  return best and (multiplying(interior(best, blocks), blocks, least / 2) or best)
end

-- The fewest multiply-adds between a fetch and the next instruction that may need it.
local function leastCover(loop, blocks)
  local inside, least, since = {}, math.huge, nil
  for _, block in ipairs(loop) do
    inside[block] = true
  end
  -- Twice round, since the listing may have the loop's start anywhere.
  for round = 0, 2 * #blocks - 1 do
    local block = blocks[round % #blocks + 1]
    for _, instruction in ipairs(inside[block] and block.instructions or {}) do
      if instruction.fetches then since = 0 end
      if since and instruction.multiplies then since = since + weightOf(instruction) end
      if since and instruction.stages then least = math.min(least, since) end
    end
  end
  return least < math.huge and least or 0
end

---Counts every instruction of the loop once, on whichever branch it lies.
---@param text string
---@param read fun(line: string): gpu.Instruction? nil for a line that holds none
---@return number? share of the multiply-adds, unless no loop has any
---@return number? cover the share of those that run while the next tile is on its way
function listing.share(text, read)
  local blocks = blocksOf(text, read)
  local loop = multiplying(blocks, blocks, 0)
  if not loop then return nil end
  local multiplyAdds = total(loop, 'multiplyAdds')
  return multiplyAdds / total(loop, 'size'), leastCover(loop, blocks) / multiplyAdds
end

return listing
