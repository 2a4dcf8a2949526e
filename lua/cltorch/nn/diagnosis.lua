-- Finds the usual mistake behind a pass that has failed, from the layer and what it was given.

local arguments = require('cltorch.nn.arguments')
local nested = require('cltorch.nn.nested')
local shapes = require('clnn.shapes')

local diagnosis = {}

local function classSet(names)
  local set = {}
  for name in names:gmatch('%S+') do
    set[name:find('.', 1, true) and name or 'nn.' .. name] = true
  end
  return set
end

-- Any other of nn's own layers takes a tensor, unless it is a container.
local TAKES_TABLE = classSet([[
  Bilinear CAddTable CAddTensorTable CDivTable CMaxTable CMinTable CMulTable CSubTable
  CosineDistance CriterionTable DotProduct FlattenTable Index JoinTable MM MV MapTable MaskedSelect
  MixtureTable ModuleFromCriterion NarrowTable PairwiseDistance ParallelTable SelectTable ZipTable
  ZipTableOneToMany CosineEmbeddingCriterion DistanceRatioCriterion L1HingeEmbeddingCriterion
  MarginRankingCriterion ParallelCriterion nngraph.JustElement
]])
local CONTAINS_BUT_TAKES_TENSOR = classSet('Bottle CReLU Convert Parallel')
local TAKES_EITHER = classSet([[
  Identity ModuleCriterion MultiCriterion OneHot PrintSize SpatialFullConvolution
  VolumetricFullConvolution IndexLinear SparseLinear clnn.RecurrentStack nngraph.JustTable
]])
local TAKES_ANY_TYPE = classSet([[
  Convert Copy CriterionTable FlattenTable Identity IndexLinear JoinTable LookupTable
  ModuleCriterion
  ModuleFromCriterion Narrow NarrowTable OneHot ParallelCriterion Select SelectTable ZipTable
]])
-- The target, or the second input, may be of any type.
local TAKES_INDICES = classSet([[
  ClassNLLCriterion ClassSimplexCriterion CrossEntropyCriterion Index MaskedSelect
  MultiLabelMarginCriterion MultiMarginCriterion SpatialClassNLLCriterion
]])
local NO_TARGET = classSet('DistanceRatioCriterion L1Cost ModuleCriterion MultiCriterion')

local function isAmong(layer, set)
  local class = getmetatable(layer)
  while class and not set[class.__typename or ''] do
    class = getmetatable(class)
  end
  return class and true or false
end

-- Only for nn's own layers is it known what they take. Torch7 keeps each in the folder nn.
local function isOwn(layer)
  local source = debug.getinfo(layer.updateOutput, 'S').source:gsub('\\', '/')
  return source:find('/clnn/') or source:find('/cltorch/nn') or source:find('/nn/%u%w*%.lua$')
end

local function summary(value)
  if torch.isTensor(value) then
    return ('a %s of size %s'):format(torch.type(value), shapes.describe(value))
  end
  if torch.type(value) == 'table' then return ('a table of %d'):format(#value) end
  return value == nil and 'nil' or 'a ' .. torch.type(value)
end

local function conversion(typeName)
  local kind = typeName:match('^torch%.(%u%l*)Tensor$')
  return kind and (':%s()'):format(kind:lower()) or (":type('%s')"):format(typeName)
end

-- A tensor of the type, and on the device, that the layer computes with.
local function witnessOf(layer)
  for _, field in ipairs({ 'weight', 'weights', 'bias', 'running_mean', 'gradInput', 'output' }) do
    local tensor = nested.tensors(layer[field])[1]
    if tensor then return tensor end
  end
end

local function placeOf(tensor)
  return shapes.onDevice(tensor) and tensor:getDevice()
end

-- Says how `tensor` differs from `model` in type or device, if it does.
local function unlike(name, tensor, modelName, model)
  local given, wanted = torch.type(tensor), torch.type(model)
  if given ~= wanted then
    local text = '%s is a %s, but %s is a %s: convert it with %s'
    return text:format(name, given, modelName, wanted, conversion(wanted))
  elseif placeOf(tensor) ~= placeOf(model) then
    local text = '%s is on device %d, but %s is on device %d: copy it there'
    return text:format(name, placeOf(tensor), modelName, placeOf(model))
  end
end

-- Each check takes the call, and returns the mistake with its cure, or nothing.

local function missingSetting(call)
  local field = arguments.missing(call.layer)
  return field and ('its %s is not set: give it to the constructor'):format(field)
end

local function wrongKindOfInput(call)
  if not call.own then return end
  local input = call.input
  if input == nil then
    return 'it has no input: check what the caller, or the layer before it, returns'
  elseif isAmong(call.layer, TAKES_EITHER) then
    return
  elseif isAmong(call.layer, TAKES_TABLE) then
    return type(input) ~= 'table'
      and 'it takes a table of tensors: pass {a, b}, or put nn.SplitTable before it'
  elseif not call.layer.modules or isAmong(call.layer, CONTAINS_BUT_TAKES_TENSOR) then
    return not torch.isTensor(input)
      and 'it takes a tensor: pass one, or put nn.SelectTable or nn.JoinTable before it'
  end
end

local function missingArgument(call)
  if call.second ~= nil or isAmong(call.layer, NO_TARGET) then return end
  if call.criterion then
    return ('the target is missing: call %s(input, target)'):format(call.pass)
  end
  return call.pass == 'backward' and 'gradOutput is missing: call backward(input, gradOutput)'
end

local function inputElsewhere(call)
  local layer, input = call.layer, call.inputs[1]
  if not input or layer.modules or isAmong(layer, TAKES_ANY_TYPE) then return end
  local own, noun = witnessOf(layer), call.criterion and 'criterion' or 'layer'
  if not own then return end
  local given, held = torch.type(input), torch.type(own)
  if placeOf(input) and not placeOf(own) then
    local text = 'the input is on a device, but the %s is on the host as %s: call %s on it%s'
    local holder = call.criterion and '' or ', or on the model after adding it'
    return text:format(noun, held, conversion(given), holder)
  elseif given ~= held then
    local text = 'the input is a %s, but the %s holds %s: convert the input with %s'
    -- A user's own layer may well take indices.
    local isIndices = not (given:find('Float') or given:find('Double'))
    return (call.own or not isIndices) and text:format(given, noun, held, conversion(held))
  elseif placeOf(input) ~= placeOf(own) then
    local text = 'the input is on device %d, but the %s is on device %d: copy the input there%s'
    local wrap = call.criterion and '' or (', or use nn.GPU(layer, %d)'):format(placeOf(own))
    return text:format(placeOf(input), noun, placeOf(own), wrap)
  end
end

local function mixedOperands(call)
  local layer, inputs = call.layer, call.inputs
  if not call.own or layer.modules or #inputs == 0 then return end
  if isAmong(layer, TAKES_ANY_TYPE) or isAmong(layer, TAKES_INDICES) then return end
  for i = 2, #inputs do
    local mistake = unlike(('tensor %d of the input'):format(i), inputs[i], 'the first', inputs[1])
    if mistake then return mistake end
  end
  local target = call.criterion and torch.isTensor(call.second) and call.second
  return target and unlike('the target', target, 'the input', inputs[1])
end

local function wrongGradient(call)
  if call.criterion or call.pass ~= 'backward' or not call.own then return end
  local output, gradient = call.layer.output, call.second
  if #nested.tensors(output) == 0 or torch.isTensor(output) and output:dim() == 0 then
    return 'it has no output yet: call forward before backward'
  end
  local tensors = torch.isTensor(gradient) and torch.isTensor(output)
  if tensors and shapes.describe(gradient) == shapes.describe(output) then
    return unlike('gradOutput', gradient, 'the output', output)
  end
  local text = 'gradOutput is %s, but must be shaped like the output, %s'
  return summary(gradient) ~= summary(output) and text:format(summary(gradient), summary(output))
end

local function indexFromZero(call)
  return call.cause:find('index 0 out of range') and 'indices and classes count from 1: add 1'
end

-- The first answer counts.
local CHECKS = {
  missingSetting,
  wrongKindOfInput,
  missingArgument,
  inputElsewhere,
  mixedOperands,
  wrongGradient,
  indexFromZero,
}

-- Messages about our own variables, or about the kernel that a layer happens to call.
local function isInternal(cause)
  return cause:find('attempt to') or cause:find('invalid arguments') or cause:find('bad argument')
end

-- The report names the layer, and the traceback has the line.
local function bare(cause)
  return (cause:gsub('^[^\n]-%.lua:%d+: ', ''):gsub('^[%l.]*%u%w+: ', ''))
end

local function nameOf(layer)
  local ok, text = pcall(tostring, layer)
  local brief = ok and not text:find('\n') and not layer.modules and not text:find('0x%x+$')
  return brief and text or torch.type(layer)
end

---@param cause string the error's own message
---@param layer any
---@param method string
---@param input any
---@param second any the gradient of the output, or a criterion's target
---@return string
function diagnosis.describe(cause, layer, method, input, second)
  if torch.isTensor(layer) then
    return ('expected a module, got a tensor: call %s with a colon'):format(method)
  elseif type(layer) ~= 'table' or not layer.updateOutput then
    return ('expected a module, got %s'):format(torch.type(layer))
  elseif not torch.typename(layer) or rawequal(layer, layer.__constructor) then
    return layer.__typename and ('%s is a class: call it, to make a layer'):format(layer.__typename)
  end
  local call = { cause = cause, layer = layer, input = input, second = second, own = isOwn(layer) }
  call.inputs, call.criterion = nested.tensors(input), torch.isTypeOf(layer, 'nn.Criterion')
  call.pass = (method == 'forward' or method == 'updateOutput') and 'forward' or 'backward'
  if call.own then cause = bare(cause) end
  for _, check in ipairs(CHECKS) do
    local mistake = check(call)
    if mistake then
      cause = call.own and isInternal(cause) and mistake or ('%s\n(%s)'):format(mistake, cause)
      break
    end
  end
  return ('%s failed in %s on %s: %s'):format(nameOf(layer), call.pass, summary(input), cause)
end

return diagnosis
