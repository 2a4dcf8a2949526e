-- Loads and saves a file in the format that its name implies. docs/interchange.md describes them.

local elements = require 'cltorch.interchange.elements'
local weights = require 'cltorch.interchange.weights'

local interchange = { weights = weights.collect, assign = weights.assign }

local NAMES = {
  ['%.safetensors$'] = 'safetensors',
  ['%.npy$'] = 'npy',
  ['%.npz$'] = 'npz',
  ['[.-]idx%d?$'] = 'idx',
  ['[.-]idx%d[.-]%a+$'] = 'idx',
  ['[.-]idx%d[.-]%a+%.gz$'] = 'idx',
}
local FORMATS = { safetensors = true, npy = true, npz = true, idx = true }

local function chosenFormat(options)
  if type(options) == 'table' then return options.format end
  return options
end

---@param path string
---@param options? table whose `format` overrides the name
---@return 'safetensors'|'npy'|'npz'|'idx'|'t7'
function interchange.formatOf(path, options)
  local chosen = chosenFormat(options)
  if chosen ~= nil or type(path) ~= 'string' then return FORMATS[chosen] and chosen or 't7' end
  for pattern, format in pairs(NAMES) do
    if path:lower():find(pattern) then return format end
  end
  return 't7'
end

-- Endings that promise a format which we do not write. Torch7 programs use `.bin`, `.dat`, `.net`,
-- `.model`, `.th` and `.pth` for their own files, so those are missing.
local OTHER_FORMATS = {}
for ending in
  ([[
  pt ckpt pkl pickle joblib onnx pb tflite gguf keras caffemodel prototxt h5 hdf5 hdf he5 mat nc
  json jsonl csv tsv yaml yml toml xml html htm parquet arrow feather msgpack sqlite pdf lua
  gz tgz bz2 xz zst lz4 zip tar 7z rar png jpg jpeg gif bmp tif tiff webp ppm pgm pnm svg wav
]]):gmatch('%S+')
do
  OTHER_FORMATS[ending] = true
end

local function refuseOtherFormat(path, options)
  local ending = type(path) == 'string' and path:lower():match('%.(%w+)$')
  if not OTHER_FORMATS[ending] or chosenFormat(options) then return end
  local message = 'cannot write <%s>: .%s names a format that cltorch.save does not write; end the'
    .. " name in .t7, .safetensors, .npz or .npy, or pass {format = 'binary'} for Torch7's format"
  if ending == 'onnx' then message = 'cannot write <%s>: cltorch.export writes .%s files' end
  error(message:format(path, ending), 0)
end

local function checkArguments(path, options, extra)
  if type(path) ~= 'string' or path == '' or path:find('%z') then
    error(('%q is not a file name'):format(tostring(path)), 0)
  end
  options = type(options) == 'table' and options or {}
  for name in pairs(options) do
    if name ~= 'format' and name ~= extra then
      error(("unknown option '%s' for <%s>"):format(tostring(name), path), 0)
    end
  end
  return options
end

local function toDevice(value)
  if type(value) == 'table' then
    for name, tensor in pairs(value) do
      value[name] = toDevice(tensor)
    end
  end
  return torch.type(value) == 'torch.FloatTensor' and value:cl() or value
end

-- Native functions put their own name first, which means nothing to the caller.
local function cause(message)
  return (tostring(message):gsub('^[^\n]-:%d+: %a+: ', ''))
end

local WRAPPERS = { idx = 'gzip', npz = 'a zip archive' }

-- Says what the file is, if it is recognisably not of the format that it was read as.
local function strangerIn(handle, name)
  local strangers = require 'cltorch.t7.strangers'
  local start = handle:seek('set') and handle:read(strangers.BYTES)
  local stranger = start and strangers.describe(start)
  local fits = stranger
    and (stranger:find("'" .. name .. "'") or stranger:find(WRAPPERS[name] or '^$'))
  return stranger and not fits and ('not in the format %s: %s'):format(name, stranger)
end

---@param path string
---@param options? {format?: string, device?: 'host'|'cl'}
---@return any value
---@return table<string, string>? metadata of a safetensors file
function interchange.load(path, options)
  local name = interchange.formatOf(path, options)
  if name == 't7' then return require('cltorch.t7').load(path, options) end
  local device = checkArguments(path, options, 'device').device
  if device ~= nil and device ~= 'host' and device ~= 'cl' then
    error("the option 'device' is one of host, cl, not " .. tostring(device), 0)
  end

  local format = require('cltorch.interchange.' .. name)
  local handle, reason = io.open(path, 'rb')
  if not handle then error(('cannot open <%s>: %s'):format(path, reason:sub(#path + 3)), 0) end
  local done, value, metadata = pcall(function()
    return format.read(elements.source(handle, format.gzipped), path)
  end)
  local problem = not done and (strangerIn(handle, name) or cause(value))
  handle:close()
  if problem then error(('cannot read <%s>: %s'):format(path, problem), 0) end
  if device == 'cl' then value = toDevice(value) end
  if metadata then return value, metadata end
  return value
end

---Whatever goes wrong, a previous file of that name stays as it was.
---@param path string
---@param value any
---@param options? {format?: string, metadata?: table<string, string>}
function interchange.save(path, value, options)
  local name = interchange.formatOf(path, options)
  if name == 't7' then
    refuseOtherFormat(path, options)
    return require('cltorch.t7').save(path, value, options)
  end
  local metadata = checkArguments(path, options, name == 'safetensors' and 'metadata').metadata
  if metadata ~= nil and type(metadata) ~= 'table' then error('metadata must be a table', 0) end
  if name ~= 'npy' and torch.isTypeOf(value, 'nn.Module') then
    local tensors, layers = weights.collect(value)
    value, metadata = tensors, metadata or layers
  end

  local format = require('cltorch.interchange.' .. name)
  require('cltorch.t7.replace')(path, function(handle)
    local function check(done, reason)
      if not done then error(reason, 0) end
    end
    local done, message = pcall(function()
      check(format.write, 'IDX files are only read')
      format.write(function(bytes)
        check(handle:write(bytes))
      end, value, metadata)
      check(handle:flush())
    end)
    if not done then error(('cannot write <%s>: %s'):format(path, cause(message)), 0) end
  end)
end

return interchange
