-- Seeded inputs. Torch7 and cltorch draw the same numbers from one seed.

local operands = {}

---@param ... integer sizes
---@return torch.FloatTensor
function operands.random(...)
  return torch.FloatTensor(...):uniform(-1, 1)
end

---The factors of an m x n x k product, as they are stored.
---@param order string N or T for each factor
---@return torch.FloatTensor, torch.FloatTensor
function operands.factors(m, n, k, order)
  local a = order:sub(1, 1) == 'T' and operands.random(k, m) or operands.random(m, k)
  local b = order:sub(2, 2) == 'T' and operands.random(n, k) or operands.random(k, n)
  return a, b
end

---Writes both factors, so that nothing packed for an earlier call can be used again.
---@param a torch.Tensor
---@param b torch.Tensor
---@return fun()
function operands.rewriting(a, b)
  return function()
    a:neg()
    b:neg()
  end
end

---@param result torch.Tensor
---@param run fun()
---@param prepare? fun()
---@return bench.Work
function operands.work(result, run, prepare)
  local function answer()
    return result
  end
  return { run = run, prepare = prepare, answer = answer }
end

-- The numbers that CBLAS and CLBlast give to layouts.
operands.ROW_MAJOR = 101
local TRANSPOSES = { N = 111, T = 112 }

---@param order string N or T for each factor
---@return integer, integer
function operands.transposes(order)
  return TRANSPOSES[order:sub(1, 1)], TRANSPOSES[order:sub(2, 2)]
end

return operands
