-- Classes in the styles that programs use. `Own(fn, fields)` runs `fn(self, input)`.

local classes = {}

local function class(name)
  local known = torch.getmetatable(name)
  local Class = known or torch.class(name, 'nn.Module', {})
  classes[name:match('%w+$')] = torch.getconstructortable(name)
  return Class
end

local Own = class('test.Own')

function Own:__init(fn, fields)
  nn.Module.__init(self)
  self.fn, self.buffer = fn, torch.Tensor()
  for name, field in pairs(fields or {}) do
    self[name] = field
  end
end

function Own:updateOutput(input)
  self.output = self:fn(input)
  return self.output
end

-- Normalises each sample through a layer that it builds anew whenever the batch changes.
local PerSample = class('test.PerSample')

function PerSample:__init(planes)
  nn.Module.__init(self)
  self.weight, self.bias = torch.rand(planes), torch.rand(planes)
end

function PerSample:updateOutput(input)
  local batch, planes = input:size(1), input:size(2)
  assert(planes == self.weight:size(1), ('got %d planes'):format(planes))
  if self.builtFor ~= batch then
    self.inner, self.builtFor =
      nn.SpatialBatchNormalization(batch * planes):type(self:type()), batch
  end
  self.inner.weight:copy(self.weight:repeatTensor(batch))
  self.inner.bias:repeatTensor(self.bias, batch)
  local folded = input:contiguous():view(1, batch * planes, input:size(3), input:size(4))
  self.output = self.inner:forward(folded):viewAs(input)
  return self.output
end

return classes
