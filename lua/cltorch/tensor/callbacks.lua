-- `apply`, `map` and `map2` with Lua functions. They run on the host, where LuaJIT compiles the
-- loop together with the function. A device tensor is copied there and back.

local native = require 'cltorch.load_native'
local safeRead = require 'cltorch.safe_read'
local types = require 'cltorch.types'

local callbacks = {}

-- A contiguous tensor whose elements the FFI can read as numbers: itself, or a copy.
local function reachable(tensor)
  if tensor:type() == 'torch.HalfTensor' then return tensor:float() end
  return types.toHost(tensor):contiguous()
end

-- A pointer, and a storage that keeps its memory alive even if the function resizes the tensor.
local function pinned(tensor)
  local storage = tensor:storage()
  local window = storage.new(storage, tensor:storageOffset(), tensor:nElement())
  return window:data(), window
end

-- Compiled code drops values that nothing reads later, so this one is never compiled.
local function keepAlive() end
jit.off(keepAlive)

local READERS = { ['torch.FloatTensor'] = safeRead.float, ['torch.DoubleTensor'] = safeRead.double }

local function readUnchecked(cells, i)
  return tonumber(cells[i])
end

-- Checking each element doubles the time of a short function, so one pass looks for NaNs first.
local function readerOf(tensors)
  local checked = READERS[tensors[1]:type()]
  for _, tensor in ipairs(checked and tensors or {}) do
    if native.holdsNan(tensor) then return checked end
  end
  return readUnchecked
end

local function update(fn, read, i, x, y, z)
  local result
  if z then
    result = fn(read(x, i), read(y, i), read(z, i))
  elseif y then
    result = fn(read(x, i), read(y, i))
  else
    result = fn(read(x, i))
  end
  if result and result ~= true then
    x[i] = tonumber(result) or error('the function must return a number or nil', 5)
  end
end

-- LuaJIT does not unroll, and a short function costs less than the loop around it.
local function visit(fn, read, count, operands)
  local x, y, z = unpack(operands)
  for i = 0, count - 2, 2 do
    update(fn, read, i, x, y, z)
    update(fn, read, i + 1, x, y, z)
  end
  if count % 2 == 1 then update(fn, read, count - 1, x, y, z) end
end

local function run(fn, self, ...)
  if type(fn) ~= 'function' then error('expected a function, got ' .. type(fn), 3) end
  local count, tensors = self:nElement(), { self, ... }
  for i = 2, select('#', ...) + 1 do
    if torch.type(tensors[i]) ~= self:type() then
      error(('expected a %s, got %s'):format(self:type(), torch.type(tensors[i])), 3)
    elseif tensors[i]:nElement() ~= count then
      error(
        ('inconsistent tensor size: %d and %d elements'):format(count, tensors[i]:nElement()),
        3
      )
    end
  end
  if count == 0 then return self end

  local operands, held = {}, {}
  for i, tensor in ipairs(tensors) do
    tensors[i] = reachable(tensor)
    operands[i], held[i] = pinned(tensors[i])
  end
  visit(fn, readerOf(tensors), count, operands)
  keepAlive(held)
  if not rawequal(tensors[1], self) then self:copy(tensors[1]) end
  return self
end

---Replaces each element by the function's result, unless that is nil.
---@param fn fun(x: number): number?
function callbacks:apply(fn)
  return (run(fn, self))
end

---@param other torch.Tensor
---@param fn fun(x: number, y: number): number?
function callbacks:map(other, fn)
  return (run(fn, self, other))
end

---@param second torch.Tensor
---@param third torch.Tensor
---@param fn fun(x: number, y: number, z: number): number?
function callbacks:map2(second, third, fn)
  return (run(fn, self, second, third))
end

return callbacks
