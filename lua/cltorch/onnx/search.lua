-- Finds a trace with as many variable dimensions as the model allows.

local Job = require 'cltorch.onnx.job'
local conditions = require 'cltorch.onnx.conditions'

local search = {}

local copied = conditions.copied

-- Gives a trace that passed every comparison, or raises.
local function settle(job, plan)
  for dim in pairs(plan.hints) do
    if plan.fixed[Job.leader(plan, dim)] then
      error { layer = 'model', message = 'it needs the size of the sample' }
    end
  end
  local trace, changed, verdicts = job:trace(plan), false, {}
  for _, need in ipairs(trace.needs) do
    changed = conditions.obey(job, trace, need) or changed
  end
  for _, branch in ipairs(trace.branches) do
    for atom in pairs(branch.relation == '==' and branch.outcome and branch.dims or {}) do
      plan.matched[atom.dim] = true
    end
  end
  if changed then return settle(job, plan) end
  trace.checked = {}
  local function compare(sizes)
    local text = select(2, job:shapes(plan, sizes))
    if not verdicts[text] then
      verdicts[text] = job:compare(trace, sizes)
      if verdicts[text] == 'same' then table.insert(trace.checked, text) end
    end
    return verdicts[text]
  end
  if compare {} ~= 'same' then error { layer = 'model', message = 'its trace is wrong' } end
  if conditions.crossAll(job, trace, compare) then return settle(job, plan) end
  local verdict = compare(conditions.otherSizes(job, trace))
  for _, dim in ipairs(verdict == 'refused' and job.dims or {}) do
    if trace.atoms[dim] and compare(conditions.moved(trace, { dim }, 2, 0)) == 'different' then
      verdict = 'different'
    end
  end
  if verdict ~= 'different' then return trace end
  error { layer = 'model', message = 'it does something else at other sizes' }
end

-- Layers treat a batch of one as a special case, so the first try is with more. They also keep
-- what they made for the last size, and only at another does a trace see how they make it.
local function attempt(job, fixed)
  local larger, matched = {}, {}
  local function settleAt(hints)
    local plan = { fixed = copied(fixed), follows = {}, hints = hints, matched = matched }
    local done, result = Job.try(settle, job, plan)
    if done then return result end
    return nil, type(result) == 'table' and result or error(result, 0)
  end
  for _, dim in ipairs(job.dims) do
    larger[dim] = dim.axis == 1 and dim.sample == 1 and not fixed[dim] and 2 or nil
  end
  local trace, problem = settleAt(larger)
  if not trace and next(larger) then
    trace, problem = settleAt({})
  end
  for _, dim in ipairs(job.dims) do
    if matched[dim] and (not trace or trace.plan.fixed[dim]) then
      local hints = copied(trace and trace.plan.hints or larger)
      for _, other in ipairs(job.dims) do
        local isAlike = other.axis == dim.axis and other.sample == dim.sample and not fixed[other]
        hints[other] = isAlike and 3 * dim.sample or hints[other]
      end
      trace = settleAt(hints) or trace
    end
  end
  return trace, problem
end

---@param job cltorch.onnx.Job
---@param reason string
---@return cltorch.onnx.Plan
function search.fixedPlan(job, reason)
  local plan = { fixed = {}, follows = {}, hints = {} }
  for _, dim in ipairs(job.dims) do
    plan.fixed[dim] = reason
  end
  return plan
end

---@param job cltorch.onnx.Job
---@param isFixed? boolean whether no dimension is to vary
---@return cltorch.onnx.Trace? trace nil if none does what the model does, even for the sample
function search.run(job, isFixed)
  local best = not isFixed and attempt(job, {})
  if best then return best end
  local fixed = search.fixedPlan(job, 'that was asked for').fixed
  best = attempt(job, fixed)
  -- Something that the trace cannot follow depends on a size, so free one after another.
  local function free(dims)
    local tried = copied(fixed)
    for _, dim in ipairs(dims) do
      tried[dim] = nil
    end
    local trace, problem = attempt(job, tried)
    if trace then
      best, fixed = trace, tried
    elseif #dims > 1 then
      for _, dim in ipairs(dims) do
        free { dim }
      end
    else
      local where = problem.line and ('%s, at %s,'):format(problem.layer, problem.line)
        or problem.layer
      fixed[dims[1]] = where .. ' uses that size in a way that cannot be followed'
      best.plan.fixed[dims[1]] = fixed[dims[1]]
    end
  end
  local byAxis = {}
  for _, dim in ipairs(best and not isFixed and job.dims or {}) do
    byAxis[dim.axis] = byAxis[dim.axis] or {}
    table.insert(byAxis[dim.axis], dim)
  end
  for _, dims in ipairs(byAxis) do
    free(dims)
  end
  return best
end

return search
