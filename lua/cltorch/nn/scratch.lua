-- Working memory of layers. It is kept beside a layer rather than in it, so it is never saved,
-- cloned or converted, and `clearState` needs no list of it.

local shapes = require('clnn.shapes')

local owned = setmetatable({}, { __mode = 'k' })

-- The elements of a buffer that serves a part of a batch. Every driver allows one this large.
local PART = 2 ^ 22

local scratch = {}

---@param owner table a module or criterion
---@return table state must not refer to the owner, which could then never be collected
function scratch.of(owner)
  local state = owned[owner]
  if not state then
    state = {}
    owned[owner] = state
  end
  return state
end

---@param owner table
---@param name string|integer
---@param like torch.Tensor gives the type
---@return torch.Tensor buffer the same one at each call, at first empty
function scratch.tensor(owner, name, like)
  local state = scratch.of(owner)
  if getmetatable(state[name]) ~= getmetatable(like) then state[name] = like.new() end
  return state[name]
end

---Returns the tensor itself if it is contiguous, and otherwise a copy in a buffer.
---@param owner table
---@param name string
---@param tensor torch.Tensor
---@return torch.Tensor
function scratch.contiguous(owner, name, tensor)
  if tensor:isContiguous() then return tensor end
  return scratch.tensor(owner, name, tensor):resizeAs(tensor):copy(tensor)
end

---Goes through a batch in parts, so that working memory does not grow with it.
---@param perSample integer the elements of working memory that one sample needs
---@param work fun(...: torch.Tensor) gets the same samples of each tensor
---@param ... torch.Tensor with samples along their first dimension
function scratch.inParts(perSample, work, ...)
  local tensors, most = { ... }, math.max(math.floor(PART / perSample), 1)
  local samples = tensors[1]:size(1)
  if samples <= most then return work(...) end
  for first = 1, samples, most do
    local parts = {}
    for i, tensor in ipairs(tensors) do
      parts[i] = tensor:narrow(1, first, math.min(most, samples - first + 1))
    end
    work(unpack(parts))
  end
end

---Returns the owner's field as a tensor that can receive positions in tensors such as `like`.
---@param owner table
---@param field string
---@param like torch.Tensor
---@return torch.Tensor
function scratch.indices(owner, field, like)
  local Indices = shapes.onDevice(like) and torch.ClLongTensor or torch.LongTensor
  -- A ClTensor's positions are floats, unless it has cutorch's name.
  if torch.type(like) == 'torch.ClTensor' then Indices = torch.ClTensor end
  if torch.type(owner[field]) ~= Indices.__typename then owner[field] = Indices() end
  return owner[field]
end

---@param owner table
function scratch.release(owner)
  owned[owner] = nil
end

return scratch
