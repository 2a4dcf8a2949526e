-- Pictures in files and in memory.

local color = require 'cltorch.image.color'
local forms = require 'cltorch.image.forms'
local native = require 'cltorch.load_native'

local files = {}

local DEFAULT_QUALITY = 75
local FORMATS = { png = 'png', jpg = 'jpg', jpeg = 'jpg', ppm = 'ppm', pgm = 'pgm' }
local TYPES =
  { byte = 'torch.ByteTensor', float = 'torch.FloatTensor', double = 'torch.DoubleTensor' }

local function checkPath(path)
  if type(path) == 'string' and not path:find('%z') then return path end
  return forms.fail('expected a file name, got %s', torch.type(path))
end

-- Calls `fn` with the file's bytes, and names the file in errors.
local function withBytes(path, fn, ...)
  local handle, reason = io.open(checkPath(path), 'rb')
  if not handle then forms.fail('cannot open %s', reason) end
  local bytes, problem = handle:read('*a')
  handle:close()
  local results = bytes and { pcall(fn, bytes, ...) } or { false, problem }
  if results[1] then return unpack(results, 2) end
  return forms.fail(
    'cannot read <%s>: %s',
    path,
    (results[2]:gsub('^[^\n]-:%d+: %a+: ', ''):gsub('^%a+: ', ''))
  )
end

local function withDepth(planes, depth)
  local channels = planes:size(1)
  if depth == channels or (depth ~= 1 and depth ~= 3) then return planes end
  if depth == 1 then return channels < 3 and planes:narrow(1, 1, 1) or color.rgb2y(planes)[1] end
  return channels < 3 and planes[1]:repeatTensor(3, 1, 1) or planes:narrow(1, 1, 3)
end

local function decode(bytes, source, depth, kind)
  local class = not kind and torch.getdefaulttensortype() or TYPES[kind]
  if not class then forms.fail('the type is byte, float or double, not %s', tostring(kind)) end
  local isDirect = class == TYPES.byte or class == TYPES.double
  local planes, warning = native.image.decode(bytes, isDirect and class or TYPES.float)
  if warning then io.stderr:write(('image: warning: %s: %s\n'):format(source, warning)) end
  return withDepth(planes, depth):type(class)
end

local function encode(picture, format, quality)
  if not torch.isTensor(picture) then
    forms.fail('expected a tensor, got %s', torch.type(picture))
  end
  local height, width = forms.frame(picture)
  picture = forms.onHost(picture):contiguous():view(-1, height, width)
  if torch.type(picture) ~= TYPES.byte then picture = picture:clone():clamp(0, 1):mul(255) end
  quality = forms.number(quality or DEFAULT_QUALITY, 'the quality')
  if quality < 0 or quality > 100 then
    forms.fail('the quality is from 0 to 100, not %s', quality)
  end
  return native.image.encode(picture, format, quality)
end

local function save(path, picture, format, quality)
  local bytes = encode(picture, format, quality)
  require('cltorch.t7.replace')(checkPath(path), function(handle)
    local done, reason = handle:write(bytes)
    if done then
      done, reason = handle:flush()
    end
    if not done then forms.fail('cannot write <%s>: %s', path, reason) end
  end)
end

local function compress(picture, format, quality)
  local bytes = encode(picture, format, quality)
  return native.decodeElements(torch.ByteTensor(#bytes), bytes, 'U8')
end

local function sizes(path)
  return withBytes(path, native.image.sizes)
end

---@param path string whose contents decide the format
---@param depth? integer 1 or 3 channels; with any other value, the file's
---@param kind? 'byte'|'float'|'double' by default, the default tensor type
---@return torch.Tensor picture from 0 to 1, or to 255 for bytes
function files.load(path, depth, kind)
  return withBytes(path, decode, path, depth, kind)
end

---@param bytes torch.Tensor a ByteTensor with the contents of a file
---@param depth? 1|3
---@param kind? 'byte'|'float'|'double'
---@return torch.Tensor
function files.decompress(bytes, depth, kind)
  if torch.type(bytes) ~= TYPES.byte then
    forms.fail('expected a ByteTensor, got %s', torch.type(bytes))
  end
  return decode(native.encodeElements(bytes), 'a compressed picture', depth, kind)
end

---@param path string whose extension decides the format
---@param picture torch.Tensor
function files.save(path, picture)
  local format = FORMATS[checkPath(path):lower():match('%.(%a+)$')]
  if not format then forms.fail('<%s> does not end in .png, .jpg, .ppm or .pgm', path) end
  save(path, picture, format)
end

---@param path string
---@return torch.Tensor sizes a LongTensor of channels, height and width
function files.getSize(path)
  return torch.LongTensor { sizes(path) }
end

---@param extension string such as 'png'
---@return boolean
function files.is_supported(extension)
  return FORMATS[tostring(extension):lower()] ~= nil
end

for _, name in ipairs { 'PNG', 'JPG', 'PPM', 'PGM' } do
  files['save' .. name] = function(path, picture, quality)
    save(path, picture, name:lower(), quality)
  end
  files['load' .. name], files['get' .. name .. 'size'] = files.load, sizes
end

-- As in Torch7, this one is no reader of bitmaps.
function files.loadPPM(path, depth, kind)
  return withBytes(path, function(bytes)
    if bytes:find('^P[147]') then forms.fail('unsupported magic number: %s', bytes:sub(1, 2)) end
    return decode(bytes, path, depth, kind)
  end)
end

for _, name in ipairs { 'PNG', 'JPG' } do
  files['compress' .. name] = function(picture, quality)
    return compress(picture, name:lower(), quality)
  end
  files['decompress' .. name] = files.decompress
end

files = forms.named(files)

---The functions for each extension, which `load`, `save` and `getSize` do not consult.
files.supported_filetypes = {}
for extension, format in pairs(FORMATS) do
  local name = format:upper()
  local entry = {
    loader = files['load' .. name],
    saver = files['save' .. name],
    sizer = files['get' .. name .. 'size'],
  }
  files.supported_filetypes[extension], files.supported_filetypes[extension:upper()] = entry, entry
end

return files
