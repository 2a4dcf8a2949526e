-- Seeded inputs. Torch7 and cltorch draw the same numbers from one seed.

local floats = require 'bench.floats'

local operands = {}

---@param ... integer sizes
---@return torch.FloatTensor
function operands.random(...)
  return torch.FloatTensor(...):uniform(-1, 1)
end

---@param tensors torch.Tensor[] which this replaces
---@return torch.FloatTensor vector of all their elements
function operands.joined(tensors)
  for i, tensor in ipairs(tensors) do
    tensors[i] = torch.FloatTensor(tensor:nElement()):copy(tensor)
  end
  return torch.cat(tensors, 1)
end

---Leaves the operands in the row's folder if the peer is PyTorch, which draws other numbers.
---@param side bench.Side
---@param tensors torch.Tensor[]
function operands.share(side, tensors)
  if os.getenv('BENCH_PEER') ~= 'PyTorch' then return end
  floats.write(side.folder .. '/operands', operands.joined(tensors))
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
