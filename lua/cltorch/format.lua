-- The text of tensors and storages, character for character as Torch7 prints them.

local get = require('cltorch.safe_read').double

local LINE_WIDTH = 80

---@class cltorch.NumberStyle
---@field pattern string
---@field width number 0 when unknown, which turns wrapping off
---@field scale number a common factor, printed once above the numbers

local function digitsBeforePoint(magnitude)
  return magnitude == 0 and 1 or math.floor(math.log10(magnitude)) + 1
end

local function style(width, conversion, scale)
  return { pattern = '%' .. width .. conversion, width = width, scale = scale or 1 }
end

---One style serves all the elements, so that columns line up.
---@return cltorch.NumberStyle
local function chooseStyle(values, count)
  local smallest, largest, whole = math.huge, 0, true
  for i = 0, count - 1 do
    local magnitude = math.abs(get(values, i))
    if magnitude ~= magnitude then return { pattern = '%f', width = 0, scale = 1 } end
    smallest, largest = math.min(smallest, magnitude), math.max(largest, magnitude)
    whole = whole and magnitude == math.floor(magnitude)
  end

  local low, high = digitsBeforePoint(smallest), digitsBeforePoint(largest)
  if whole then return high > 9 and style(11, '.4e') or style(high + 1, 'd') end
  if high - low > 4 then
    local longExponent = math.max(math.abs(low), math.abs(high)) > 99
    return style(longExponent and 12 or 11, '.4e')
  end
  if high < 0 or high > 5 then return style(7, '.4f', 10 ^ (high - 1)) end
  return style(math.max(high, 1) + 6, '.4f')
end

local function scaleLine(numbers)
  return numbers.scale == 1 and '' or ('%g *\n'):format(numbers.scale)
end

local function addColumn(out, values, count)
  local numbers = chooseStyle(values, count)
  out[#out + 1] = scaleLine(numbers)
  for i = 0, count - 1 do
    out[#out + 1] = numbers.pattern:format(get(values, i) / numbers.scale) .. '\n'
  end
end

local function rowText(values, first, last, numbers)
  local cells = {}
  for i = first, last do
    cells[#cells + 1] = numbers.pattern:format(get(values, i) / numbers.scale)
  end
  return table.concat(cells, ' ')
end

-- A matrix too wide for a line is cut into blocks of columns.
local function addMatrix(out, values, rows, columns, numbers, indent)
  local perLine = columns
  if numbers.width > 0 then perLine = math.floor((LINE_WIDTH - #indent) / (numbers.width + 1)) end
  local margin = numbers.scale == 1 and indent or indent .. ' '

  for first = 1, columns, perLine do
    local last = math.min(first + perLine - 1, columns)
    if perLine < columns then
      out[#out + 1] = ('%sColumns %d to %d\n'):format(first == 1 and indent or '\n', first, last)
    end
    if numbers.scale ~= 1 then out[#out + 1] = indent .. scaleLine(numbers) end
    for row = 0, rows - 1 do
      local before = row * columns - 1
      out[#out + 1] = margin .. rowText(values, before + first, before + last, numbers) .. '\n'
    end
  end
end

-- Prints every matrix of the last two dimensions, with the first index changing fastest.
local function addSlices(out, values, sizes, count)
  local numbers = chooseStyle(values, count)
  local rows, columns = sizes[#sizes - 1], sizes[#sizes]
  for slice = 0, count / (rows * columns) - 1 do
    local indices, rest, position = {}, slice, 0
    for d = 1, #sizes - 2 do
      local index = rest % sizes[d]
      indices[d], position = index + 1, position * sizes[d] + index
      rest = (rest - index) / sizes[d]
    end
    out[#out + 1] = ('%s(%s,.,.) = \n'):format(slice > 0 and '\n' or '', table.concat(indices, ','))
    addMatrix(out, values + position * rows * columns, rows, columns, numbers, ' ')
  end
end

local format = {}

---@param tensor any a host or device tensor
---@return string
function format.tensor(tensor)
  local name = torch.typename(tensor)
  if tensor:dim() == 0 then return ('[%s with no dimension]\n'):format(name) end

  local doubles = tensor:double():contiguous()
  local values, count, sizes = doubles:data(), doubles:nElement(), doubles:size():totable()
  local out = {}
  if #sizes == 1 then
    addColumn(out, values, count)
  elseif #sizes == 2 then
    addMatrix(out, values, sizes[1], sizes[2], chooseStyle(values, count), '')
  else
    addSlices(out, values, sizes, count)
  end
  -- The last use of `doubles` comes after the last use of `values`, which points into it.
  out[#out + 1] = ('[%s of size %s]\n'):format(name, table.concat(doubles:size():totable(), 'x'))
  return table.concat(out)
end

---@param storage any a host or device storage
---@return string
function format.storage(storage)
  local name, count = torch.typename(storage), storage:size()
  local out, doubles = {}, torch.DoubleStorage(count)
  if count > 0 then
    doubles:copy(storage)
    addColumn(out, doubles:data(), count)
  end
  out[#out + 1] = ('[%s of size %d]\n'):format(name, doubles:size())
  return table.concat(out)
end

return format
