-- What a trace's conditions on sizes mean for its dimensions.
--
-- One is fixed if an operation needs its size. Where the model compares sizes, a trace follows one
-- branch, so it is compared with the model at sizes that take the other. If they differ, that
-- dimension is fixed too.

local Job = require 'cltorch.onnx.job'
local size = require 'cltorch.onnx.size'

-- The changes to a size that are tried: all small ones, and then ever fewer.
local STEPS = {}
for step = 1, 2 ^ 16 do
  if step <= 130 or step >= STEPS[#STEPS] * 1.1 then table.insert(STEPS, step) end
end

local function copied(set)
  local copy = {}
  for key, item in pairs(set) do
    copy[key] = item
  end
  return copy
end

local function freeDims(job, trace, accepts)
  local dims = {}
  for _, dim in ipairs(job.dims) do
    if trace.atoms[dim] and accepts(dim, trace.atoms[dim]) then table.insert(dims, dim) end
  end
  return dims
end

local function dimsOf(job, trace, condition)
  return freeDims(job, trace, function(_, atom)
    return condition.dims[atom]
  end)
end

-- The traced sizes, with some of them multiplied and then increased.
local function moved(trace, dims, factor, step)
  local sizes = copied(trace.plan.hints)
  for _, dim in ipairs(dims) do
    sizes[dim] = trace.atoms[dim].hint * factor + step
    if sizes[dim] < 1 then return nil end
  end
  return sizes
end

-- A dimension changes alone, or with the same one of other inputs, or with all but the batch.
local function groupsOf(job, trace, dim)
  local alike = freeDims(job, trace, function(other)
    return other.axis - #other.input.dims == dim.axis - #dim.input.dims
  end)
  local related = freeDims(job, trace, function(other)
    return other == dim or other.axis > 1
  end)
  return { { dim }, alike, related }
end

local function meetsNeeds(trace, known, except)
  for _, need in ipairs(trace.needs) do
    if need ~= except and not size.holds(need, known) then return false end
  end
  return true
end

-- Equalities ------------------------------------------------------------------------------------

-- Whether an equality holds at ever larger sizes, as that of being a multiple does.
local function recurs(job, trace, need, dim)
  for _, group in ipairs(groupsOf(job, trace, dim)) do
    for factor = 2, 3 do
      for step = 0, 64 do
        if size.holds(need, Job.known(trace, moved(trace, group, factor, step))) then
          return true
        end
      end
    end
  end
end

local function isPlain(length)
  local record = size.record(length)
  local term = record and #record.terms == 1 and record.denominator == 1 and record.terms[1]
  return term and term.factor == 1 and #term == 1 and term[1].dim
end

-- Gives whether the plan changed.
local function obey(job, trace, need)
  local plan, left, right = trace.plan, isPlain(need.left), isPlain(need.right)
  if not (left and right) then
    left, right = unpack(freeDims(job, trace, function(dim, atom)
      return dim.axis == 1 and need.dims[atom]
    end))
  end
  if left and right and left.sample == right.sample then
    left, right = Job.leader(plan, left), Job.leader(plan, right)
    if left == right or plan.fixed[left] or plan.fixed[right] then return true end
    plan.follows[right] = left
    return true
  end
  local changed = false
  for _, dim in ipairs(dimsOf(job, trace, need)) do
    if not recurs(job, trace, need, dim) then
      dim = Job.leader(plan, dim)
      plan.fixed[dim], changed = plan.fixed[dim] or need.layer .. ' needs that size', true
    end
  end
  return changed
end

-- Branches --------------------------------------------------------------------------------------

-- Sizes at which a condition has the other outcome: the nearest, and some further on, because the
-- branches often meet where they part.
local function witnesses(trace, condition, group)
  local function at(step)
    local sizes = moved(trace, group, 1, step)
    return sizes and Job.known(trace, sizes), sizes
  end
  local function gap(step)
    local known = at(step)
    return size.evaluate(condition.left, known) - size.evaluate(condition.right, known)
  end
  local found, nearest = {}, nil
  local function try(step)
    if found[2] or nearest and math.abs(step - nearest) < 3 then return end
    local known, sizes = at(step)
    if known and not size.holds(condition, known) and meetsNeeds(trace, known, condition) then
      found[#found + 1], nearest = sizes, step
    end
  end
  local root = gap(0) / (gap(0) - gap(1))
  if root % 1 == 0 and math.abs(root) <= STEPS[#STEPS] then try(root) end
  for _, step in ipairs(STEPS) do
    if #group > 1 and step > 2048 then break end
    try(step)
    try(-step)
  end
  return found
end

local function isAffordable(job, trace, sizes)
  local count, sampled = 0, 0
  for i, shape in ipairs((job:shapes(trace.plan, sizes))) do
    count, sampled = count + size.product(shape), sampled + job.inputs[i].tensor:nElement()
  end
  return count <= math.max(16 * sampled, 2 ^ 20)
end

-- Gives the verdict at sizes where the condition fails, if there are any.
local function cross(job, trace, condition, dim, compare)
  for _, group in ipairs(groupsOf(job, trace, dim)) do
    local verdict
    for _, sizes in ipairs(witnesses(trace, condition, group)) do
      local outcome = isAffordable(job, trace, sizes) and compare(sizes)
        or not verdict and 'different'
      if outcome == 'different' then return outcome, sizes end
      verdict = verdict == 'same' and verdict or outcome or verdict
    end
    if verdict then return verdict end
  end
end

-- Gives whether the plan changed.
local function crossAll(job, trace, compare)
  for _, list in ipairs { trace.branches, trace.needs } do
    for _, condition in ipairs(list) do
      for _, dim in ipairs(dimsOf(job, trace, condition)) do
        local verdict, sizes = cross(job, trace, condition, dim, compare)
        if verdict == 'different' then
          local text = select(2, job:shapes(trace.plan, sizes))
          trace.plan.fixed[dim] = ('%s does something else at %s'):format(condition.layer, text)
          return true
        end
        local isAssertion = verdict == 'refused'
          and condition.relation == '=='
          and condition.outcome
        if isAssertion and list == trace.branches and obey(job, trace, condition) then
          return true
        end
      end
    end
  end
end

-- Sizes that all differ from the sample's and from each other, as far as the needs allow.
local function otherSizes(job, trace)
  local function holds(sizes)
    local known = Job.known(trace, sizes)
    for _, branch in ipairs(trace.branches) do
      if branch.relation == '==' and branch.outcome and not size.holds(branch, known) then
        return
      end
    end
    return meetsNeeds(trace, known)
  end
  local sizes, done = copied(trace.plan.hints), {}
  for _, dim in ipairs(job.dims) do
    for _, group in ipairs(trace.atoms[dim] and groupsOf(job, trace, dim) or {}) do
      for step = trace.plan.hints[dim] and 0 or dim.axis, done[dim] and -1 or 130 do
        local tried = copied(sizes)
        for _, member in ipairs(group) do
          tried[member] = trace.atoms[member].hint
            + (step < 130 and step or trace.atoms[member].hint)
        end
        if holds(tried) then
          sizes = tried
          for _, member in ipairs(group) do
            done[member] = true
          end
          break
        end
      end
    end
  end
  return sizes
end

return { copied = copied, moved = moved, obey = obey, crossAll = crossAll, otherSizes = otherSizes }
