-- Deep comparison for torch.Tester. Each function returns nil for equal values, or else a
-- description of the first difference.

local function shape(tensor)
  return tensor:dim() == 0 and 'no dimension' or table.concat(tensor:size():totable(), 'x')
end

local function largestDifference(a, b)
  -- Doubles cannot hold every long, so those are subtracted as they are.
  if a:type() == 'torch.LongTensor' then return a:clone():add(-1, b):double():abs():max() end
  a, b = a:double(), b:double()
  local differences = a:clone():add(-1, b):abs()
  local largest = differences:max()
  if largest == largest then return largest end
  differences:maskedFill(a:eq(b), 0) -- equal infinities differ by NaN
  return differences:max()
end

return function(torch)
  local compare = {}

  ---@param tolerance number
  ---@param ignoreShape? boolean compare the elements whenever their counts agree
  ---@return string? difference
  function compare.tensors(a, b, tolerance, ignoreShape)
    if torch.type(a) ~= torch.type(b) then
      return ('the tensors have different types: %s and %s'):format(torch.type(a), torch.type(b))
    end
    if a:nElement() ~= b:nElement() or not (ignoreShape or shape(a) == shape(b)) then
      return ('the tensors have different sizes: %s and %s'):format(shape(a), shape(b))
    end
    if a:nElement() == 0 then return nil end
    local difference = largestDifference(a, b)
    if difference <= tolerance then return nil end
    return ('max diff=%s, tolerance=%s'):format(difference, tolerance)
  end

  local function asTensor(storage)
    local name = torch.type(storage):match('(%w+)Storage$')
    return torch[name .. 'Tensor'](storage)
  end

  local differ

  local function differTables(a, b, tolerance, seen)
    seen[a] = seen[a] or {}
    if seen[a][b] then return nil end
    seen[a][b] = true
    for key, value in next, a do
      local difference = differ(value, rawget(b, key), tolerance, seen)
      if difference then return ('at key %s: %s'):format(tostring(key), difference) end
    end
    for key in next, b do
      if rawget(a, key) == nil then return ('key %s is missing'):format(tostring(key)) end
    end
    return nil
  end

  function differ(a, b, tolerance, seen)
    if type(a) ~= type(b) then
      return ('the values have different types: %s and %s'):format(torch.type(a), torch.type(b))
    elseif torch.isTensor(a) and torch.isTensor(b) then
      return compare.tensors(a, b, tolerance)
    elseif torch.isStorage(a) and torch.isStorage(b) then
      return compare.tensors(asTensor(a), asTensor(b), tolerance)
    elseif type(a) == 'table' then
      return differTables(a, b, tolerance, seen)
    elseif type(a) == 'number' then
      if a == b or math.abs(a - b) <= tolerance then return nil end
      return ('%s and %s differ by %s, tolerance=%s'):format(a, b, math.abs(a - b), tolerance)
    elseif rawequal(a, b) or (type(a) == 'cdata' and a == b) then
      return nil
    end
    return ('%s and %s differ'):format(tostring(a), tostring(b))
  end

  ---Compares numbers, tensors and storages within the tolerance, and tables key by key.
  ---@param tolerance number
  ---@return string? difference
  function compare.values(a, b, tolerance)
    return differ(a, b, tolerance, {})
  end

  return compare
end
