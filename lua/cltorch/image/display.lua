-- Brings tensors into the range and layout of a picture.

local forms = require 'cltorch.image.forms'
local types = require 'cltorch.types'

local display = {}

local function normalise(tensor, low, high, symmetric, saturate)
  local automatic = low == nil and high == nil
  if symmetric and low == nil then
    local reach = math.max(-tensor:min(), tensor:max())
    low, high = -reach, high or reach
  end
  low, high = low or tensor:min(), high or tensor:max()
  tensor:add(-low)
  if high ~= low then tensor:div(high - low) end
  return saturate and not automatic and tensor:clamp(0, 1) or tensor
end

---`{tensor, min, max, symm, inplace, saturate, tensorOut}`: maps `min` to 0 and `max` to 1.
---@return torch.Tensor
function display.minmax(...)
  local options = forms.options('tensor min max symm inplace saturate tensorOut', ...)
  local tensor = options.tensor
  if not torch.isTensor(tensor) then forms.fail('expected a tensor, got %s', torch.type(tensor)) end
  local result = options.tensorOut or (options.inplace and tensor)
  local deviceType = types.of(tensor)
  result = result or (deviceType and deviceType.isReal and tensor.new() or torch.Tensor())
  result:resize(tensor:size()):copy(tensor)
  return normalise(result, options.min, options.max, options.symm, options.saturate)
end

-- Copies the input into a batch of pictures. The second result is a lone picture's sizes.
local function batchOf(input)
  local default = forms.onHost(torch.Tensor())
  if type(input) == 'table' and torch.isTensor(input[1]) then
    local height, width = forms.frame(input[1])
    local batch = default.new(#input, input[1]:nElement() / (height * width), height, width)
    for i, picture in ipairs(input) do
      batch[i]:copy(picture)
    end
    return batch
  end
  local rank = torch.isTensor(input) and input:dim() or 0
  if rank < 2 or rank > 4 then
    forms.fail('expected a 2D, 3D or 4D tensor, or a list of pictures')
  end
  local batch = default.new(input:size()):copy(input)
  local height, width = input:size(rank - 1), input:size(rank)
  if rank == 4 then return batch end
  local lone = rank == 2 or input:size(1) == 1 or input:size(1) == 3
  return lone and batch:view(1, -1, height, width) or batch:view(-1, 1, height, width),
    lone and input:size()
end

local function tile(batch, perRow, padding)
  local count, channels, height, width = unpack(batch:size():totable())
  local columns = math.min(perRow, count)
  local rows = math.ceil(count / columns)
  local sheet = batch.new(channels, rows * (height + padding), columns * (width + padding))
  sheet:fill(batch:max())
  local margin = math.floor(padding / 2)
  for i = 0, count - 1 do
    local top, left = math.floor(i / columns) * (height + padding), i % columns * (width + padding)
    sheet:narrow(2, top + margin + 1, height):narrow(3, left + margin + 1, width):copy(batch[i + 1])
  end
  return sheet
end

---`(input, padding, nrow, scaleeach, min, max, symmetric, saturate)`, in order or by name.
---@return torch.Tensor sheet the pictures in a grid, from 0 to 1, on the host
function display.toDisplayTensor(...)
  local options = forms.options('input padding nrow scaleeach min max symmetric saturate', ...)
  local function scale(tensor)
    return normalise(tensor, options.min, options.max, options.symmetric, options.saturate ~= false)
  end
  local batch, loneSizes = batchOf(options.input)
  if loneSizes then return scale(batch:view(loneSizes)) end
  local channels = batch:size(2)
  if channels ~= 1 and channels ~= 3 then
    forms.fail('expected 1 or 3 channels, got %d', channels)
  end
  for i = 1, options.scaleeach and batch:size(1) or 0 do
    scale(batch[i])
  end
  local padding = forms.size(forms.number(options.padding or 0, 'padding') + 1, 'padding + 1') - 1
  local sheet = tile(batch, forms.size(options.nrow or 6, 'nrow'), padding)
  if torch.isTensor(options.input) and options.input:dim() == 3 then sheet = sheet[1] end
  return options.scaleeach and sheet or scale(sheet)
end

---Fails, as it does in a Torch7 without Qt.
function display.display()
  forms.fail("there are no windows; use image.save('out.png', image.toDisplayTensor(input))")
end

display.window = display.display

return forms.named(display)
