-- torch.ClKernel: a whole OpenCL kernel from the user. docs/kernels.md describes it.

local native = require 'cltorch.load_native'

local build, launch = native.ClKernel, native['ClKernel.run']

local FLOAT_TENSORS = { ClTensor = true, ['torch.ClTensor'] = true, ['torch.CudaTensor'] = true }

---@class torch.ClKernel
---@field private name string
---@field private funcs string
---@field private src string
---@field private program string
---@field private parameters { name: string, kind: string }[]
---@field private kinds string
local ClKernel = torch.class('torch.ClKernel')

-- Kinds are the letters that the native module takes. A tensor's says whether it is read, written
-- or both.
local SCALAR_KINDS = { int = 'i', float = 'f' }
local TENSOR_KINDS = { input = 'r', output = 'w', inout = 'b' }
local TEXT_FIELDS = { name = true, funcs = true, src = true }
local OPTIONS = { numWorkgroups = true, workgroupSize = true }

local WRITTEN_TENSOR = 'global TensorInfoCl *NAME_info, global float *NAME_data'
local DECLARATIONS = {
  i = 'int NAME',
  f = 'float NAME',
  r = 'global TensorInfoCl *NAME_info, global const float *NAME_data',
  w = WRITTEN_TENSOR,
  b = WRITTEN_TENSOR,
}

-- The `#line`s make the compiler count the user's own lines.
local PROGRAM = [[
typedef struct THClTensorInfoCl {
  unsigned int sizes[25], strides[25];
  int offset, dims;
} TensorInfoCl;
#line 1 "user_funcs"
%s
kernel void %s(
    %s) {
#line 1 "user_src"
%s
}
]]

local function fail(format, ...)
  error('ClKernel: ' .. format:format(...), 0)
end

local function expectType(value, expected, what)
  if torch.type(value) ~= expected then
    fail('%s must be a %s, got %s', what, expected, torch.type(value))
  end
end

local function expectIdentifier(name)
  if type(name) ~= 'string' or not name:find('^[%a_][%w_]*$') then
    fail("'%s' is not a valid name in OpenCL", tostring(name))
  end
end

local function kindOf(name, typeName, direction)
  if FLOAT_TENSORS[typeName] then return TENSOR_KINDS[direction] end
  if not SCALAR_KINDS[typeName] then
    fail("'%s' has the type '%s', expected int, float or torch.ClTensor", name, tostring(typeName))
  elseif direction ~= 'input' then
    fail("'%s' is a number, so it can only be an input", name)
  end
  return SCALAR_KINDS[typeName]
end

-- Sorted by name, so that equal definitions give equal programs.
local function readParameters(definition)
  local parameters, seen = {}, {}
  for field, value in pairs(definition) do
    local direction = tostring(field):gsub('s$', '')
    if TENSOR_KINDS[direction] then
      expectType(value, 'table', field)
      for name, typeName in pairs(value) do
        expectIdentifier(name)
        if seen[name] then fail("'%s' is declared twice", name) end
        seen[name] = true
        table.insert(parameters, { name = name, kind = kindOf(name, typeName, direction) })
      end
    elseif TEXT_FIELDS[field] then
      expectType(value, 'string', field)
    else
      fail("unknown field '%s', expected input, output, inout, name, funcs or src", tostring(field))
    end
  end
  table.sort(parameters, function(a, b)
    return a.name < b.name
  end)
  return parameters
end

---Builds the kernel for the current device.
---@param definition table `src`, and any of `input`, `output`, `inout`, `funcs` and `name`
function ClKernel:__init(definition)
  expectType(definition, 'table', 'the definition')
  self.parameters = readParameters(definition)
  self.name = definition.name or 'user_kernel'
  self.funcs, self.src = definition.funcs or '', definition.src or ''
  expectIdentifier(self.name)
  if self.src == '' then fail('src is missing or empty') end

  local kinds, declarations = {}, {}
  for i, parameter in ipairs(self.parameters) do
    kinds[i] = parameter.kind
    declarations[i] = DECLARATIONS[parameter.kind]:gsub('NAME', parameter.name)
  end
  self.kinds = table.concat(kinds)
  if not self.kinds:find('[wb]') then fail('at least one tensor must be an output or inout') end
  self.program =
    PROGRAM:format(self.funcs, self.name, table.concat(declarations, ',\n    '), self.src)
  -- Raised directly, the error would start with a line of this file.
  local built, message = pcall(build, self.name, self.program, self.funcs, self.src)
  if not built then error(message, 0) end
end

local function checkArgument(parameter, value)
  local name, kind = parameter.name, parameter.kind
  if kind == 'i' or kind == 'f' then
    expectType(value, 'number', name)
    local fitsInt = value >= -2 ^ 31 and value < 2 ^ 31
    if kind == 'i' and not fitsInt then fail('%s is %s, which is not an int', name, value) end
    return
  end
  expectType(value, torch.ClTensor.__typename, name)
  if value:dim() == 0 and not native.isPoint(value) then
    fail('%s is empty; resize it first', name)
  end
end

---Queues the kernel on the device that holds the tensors.
---@param values table<string, number|torch.Tensor>
---@param options? { numWorkgroups: integer?, workgroupSize: integer? }
function ClKernel:run(values, options)
  options = options or {}
  expectType(values, 'table', 'the first argument of run')
  expectType(options, 'table', 'the options')
  for option, value in pairs(options) do
    if not OPTIONS[option] then
      fail("unknown option '%s', expected numWorkgroups or workgroupSize", tostring(option))
    end
    expectType(value, 'number', option)
  end
  local arguments = {}
  for i, parameter in ipairs(self.parameters) do
    arguments[i] = values[parameter.name]
    checkArgument(parameter, arguments[i])
  end
  local groups, size = options.numWorkgroups, options.workgroupSize
  return launch(
    self.name,
    self.program,
    self.funcs,
    self.src,
    groups,
    size,
    self.kinds,
    unpack(arguments)
  )
end

---@return string src as it was given
function ClKernel:getRawKernel()
  return self.src
end

---@return string program the whole of what is compiled
function ClKernel:getRenderedKernel()
  return self.program
end

---Prints `src`, and the program made from it.
function ClKernel:print()
  for _, part in ipairs { { 'Original source', self.src }, { 'Generated source', self.program } } do
    local heading, text = unpack(part)
    io.write(heading, '\n', ('='):rep(#heading), '\n', text, '\n\n')
  end
end

return ClKernel
