-- clth --convert, to ONNX: picks the network in a file, and makes a sample from the command line.

local interchange = require 'cltorch.interchange'
local model = require 'cltorch.onnx.model'
local onnx = require 'cltorch.onnx'
local stored = require 'cltorch.interchange.stored'
local value = require 'cltorch.onnx.value'

local function fail(message, ...)
  error(message:format(...), 0)
end

local function pick(contents, field, path)
  local chosen, lines = field and stored.field(contents, field, path), {}
  local networks = stored.networks(chosen or contents)
  if #networks == 1 then return networks[1].network end
  local holder = field and ("'%s' of <%s>"):format(field, path) or ('<%s>'):format(path)
  if #networks == 0 then fail('%s holds no network; --inspect shows what it holds', holder) end
  for i, entry in ipairs(networks) do
    local class, count =
      entry.network.storedClass or torch.type(entry.network), stored.countParameters(entry.network)
    lines[i] = ('  --field %s%s  (%s, %.0f parameters)'):format(
      field and field .. '.' or '',
      entry.field,
      class,
      count
    )
  end
  fail('%s holds %d networks. Pick one:\n%s', holder, #networks, table.concat(lines, '\n'))
end

local function expectClasses(network)
  local unknown = {}
  for layer, place in pairs(model.places(network)) do
    if layer.storedClass then table.insert(unknown, place.label) end
  end
  table.sort(unknown)
  if unknown[1] then
    fail(
      'cannot export %s: its class is unknown; give the module that defines it with -l',
      unknown[1]
    )
  end
end

-- That of the first layer with a weight, since old files record no type.
local function realType(network)
  for _, layer in ipairs(network:listModules()) do
    if torch.isTensor(layer.weight) then return value.typeOf(layer.weight) end
  end
  return value.hostWord(network._type)
    or torch.isTensor(network.output) and value.typeOf(network.output)
    or 'Double'
end

local function allocate(text, default)
  local shape, typeName = text:match('^([%dx]+):?(%a*)$')
  local word, sizes = typeName == '' and default or value.CONVERSIONS[typeName], {}
  for length in (shape and shape .. 'x' or 'x'):gmatch('(.-)x') do
    table.insert(sizes, (tonumber(length) or 0) > 0 and tonumber(length) or 0)
  end
  if not word or math.min(unpack(sizes)) == 0 then
    fail("--input takes a file, or sizes such as 1x3x224x224 or 1x20:long, not '%s'", text)
  end
  return value.allocate(word, sizes)
end

-- Commas part the items of a table, and brackets or braces enclose another.
local function parse(text, default)
  local items, rest = {}, text .. ','
  while rest ~= '' do
    local item, after = rest:match('^(%b[]),(.*)')
    if not item then
      item, after = rest:match('^([^,]*),(.*)')
    end
    local isList = item:find('^%b[]$')
    table.insert(items, isList and parse(item:sub(2, -2), default) or allocate(item, default))
    rest = after
  end
  return items
end

local function loadSample(path, word)
  return model.mapLeaves(interchange.load(path, { device = 'host' }), '', function(leaf)
    local isReal = torch.isTensor(leaf) and value.isReal(value.typeOf(leaf))
    return isReal and leaf:type(('torch.%sTensor'):format(word)) or leaf
  end)
end

---@param from string
---@param to string
---@param settings {input: string[]?, field: string[]?, fixed: table?}
---@return string summary
return function(from, to, settings)
  local network = pick(stored.load(from), (settings.field or {})[1], from)
  expectClasses(network)
  local texts = settings.input
    or fail("an export needs the input's sizes, as in --input 1x3x224x224")
  local word, sample, files = realType(network), {}, 0
  for _, text in ipairs(texts) do
    local isFile = paths.filep(text)
    files = files + (isFile and 1 or 0)
    local spelled = text:gsub('[{}%s]', { ['{'] = '[', ['}'] = ']', [' '] = '' })
    for _, item in ipairs(isFile and { loadSample(text, word) } or parse(spelled, word)) do
      table.insert(sample, item)
    end
  end
  if files > 0 and files < #texts then fail('give --input files or sizes, and not both') end
  local options = { invent = files == 0, fixed = settings.fixed ~= nil }
  return onnx.export(network, #sample == 1 and sample[1] or sample, to, options).summary
end
