-- Finds the loop that multiplies in a compiler's listing.

local listing = {}

---@class gpu.Instruction
---@field label? string the line names a place, and is no instruction
---@field multiplies? boolean
---@field isDouble? boolean a multiply-add of doubles counts as two, since no GPU issues it faster
---@field targets? string[] the labels that it may jump to
---@field ends? boolean control never reaches the next line

-- Runs of instructions that are entered at the top and left at the bottom.
local function blocksOf(text, read)
  local blocks, named, falls, open = {}, {}, false, false
  local function begin()
    local block = { size = 0, multiplyAdds = 0, successors = {}, targets = {} }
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
      local weight = instruction.multiplies and instruction.isDouble and 2 or 1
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

---Counts every instruction of the loop once, on whichever branch it lies.
---@param text string
---@param read fun(line: string): gpu.Instruction? nil for a line that holds none
---@return number? share of the multiply-adds, unless no loop has any
function listing.share(text, read)
  local blocks = blocksOf(text, read)
  local loop = multiplying(blocks, blocks, 0)
  return loop and total(loop, 'multiplyAdds') / total(loop, 'size')
end

return listing
