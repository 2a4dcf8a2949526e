-- Which kernels are to blame for the self-test's failures. A wrong kernel fails nearly every case
-- that runs it, while its companions also pass elsewhere.

-- A candidate is one build of a kernel if the field is `build`, and all of them if it is `name`.
local function candidatesIn(outcomes, field)
  local candidates = {}
  for _, outcome in ipairs(outcomes) do
    for _, kernel in ipairs(outcome.kernels) do
      local key = kernel[field]
      candidates[key] = candidates[key] or { name = kernel.name, cases = {} }
      candidates[key].cases[outcome] = true
    end
  end
  return candidates
end

-- The failures that it would explain, times the share of its cases that they are.
local function scoreOf(candidate, explained)
  local failures, passes = 0, 0
  for outcome in pairs(candidate.cases) do
    if not outcome.problem then
      passes = passes + 1
    elseif not explained[outcome] then
      failures = failures + 1
    end
  end
  return failures > 0 and failures ^ 2 / (failures + passes) or 0
end

local function likeliest(candidates, explained)
  local best, found = 0, {}
  for _, candidate in pairs(candidates) do
    local score = scoreOf(candidate, explained)
    if score > best then
      best, found = score, {}
    end
    if score == best and score > 0 then table.insert(found, candidate) end
  end
  return found, best
end

-- Scores the likeliest candidates, until each failure has one.
local function blame(candidates, scores)
  local explained = {}
  repeat
    local found, score = likeliest(candidates, explained)
    for _, candidate in ipairs(found) do
      scores[candidate.name] = math.max(scores[candidate.name] or 0, score)
      for outcome in pairs(candidate.cases) do
        explained[outcome] = true
      end
    end
  until #found == 0
end

---@param outcomes cltorch.Outcome[]
---@return string[] names the likeliest first
return function(outcomes)
  local scores, names = {}, {}
  blame(candidatesIn(outcomes, 'name'), scores)
  blame(candidatesIn(outcomes, 'build'), scores)
  for name in pairs(scores) do
    table.insert(names, name)
  end
  table.sort(names, function(a, b)
    return scores[a] > scores[b] or (scores[a] == scores[b] and a < b)
  end)
  return names
end
