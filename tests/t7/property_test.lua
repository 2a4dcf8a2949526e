-- Seeded random values survive a round trip, and damaged files never get past an error.

local test, check = ...
local support = dofile(check.root .. '/tests/t7/support.lua')

local function bytesWithNarrowLongs(value)
  local file = torch.MemoryFile():binary():longSize(4)
  file:writeObject(value)
  return file:storage():string():sub(1, -2)
end

local ENCODINGS = {
  binary = torch.serialize,
  ['4-byte longs'] = bytesWithNarrowLongs,
  ascii = function(value)
    return torch.serialize(value, 'ascii')
  end,
}

-- Reads every element that the tensors claim, within reason.
local function touch(value, seen)
  if seen[value] then return end
  if torch.isTensor(value) and value:nElement() < 1e5 then value:clone() end
  if type(value) ~= 'table' then return end
  seen[value] = true
  for _, item in pairs(value) do
    touch(item, seen)
  end
end

-- Returns whether the bytes loaded. A panic or a fault in the loader's Lua is no explanation.
local function loadsOrExplains(bytes)
  local ok, result = pcall(torch.deserialize, bytes, { functions = 'compatible' })
  if ok then
    touch(result, {})
  else
    check.matches(result, '^cannot read <memory> at offset %d+: ')
    assert(not result:find('%.lua:%d+:') and not result:find('internal error'), result)
  end
  return ok
end

-- Mutations that all loaded, or all failed, would show nothing.
local function mutateOften(files, count)
  local seen = {}
  for i = 1, count do
    seen[loadsOrExplains(support.mutate(files[i % #files + 1]))] = true
  end
  check.equal(seen, { [true] = true, [false] = true })
end

for name, encode in pairs(ENCODINGS) do
  test('random values survive, with the format recognised: ' .. name, function()
    for seed = 1, 150 do
      math.randomseed(seed)
      local value = support.randomGraph(seed % 40)
      support.assertSameGraph(value, torch.deserialize(encode(value)))
    end
  end)

  test('every truncation is an error: ' .. name, function()
    for seed = 1, 3 do
      math.randomseed(seed)
      local bytes = encode(support.randomGraph(12))
      for length = 0, #bytes - 1 do
        check.equal(loadsOrExplains(bytes:sub(1, length)), false)
      end
    end
  end)

  test('mutated files load or name the offset: ' .. name, function()
    local files = {}
    for seed = 1, 30 do
      math.randomseed(seed)
      files[seed] = encode(support.randomGraph(15))
    end
    mutateOften(files, 3000)
  end)
end

test('a file four bytes short is not taken for one with 4-byte longs', function()
  for _, value in ipairs { torch.FloatStorage { 1, 2 }, torch.FloatTensor(), torch.IntStorage() } do
    check.raises('end of file', torch.deserialize, torch.serialize(value):sub(1, -5))
  end
end)

test('a file with 4-byte longs reports its real fault', function()
  local bytes = bytesWithNarrowLongs { torch.FloatTensor(), torch.IntTensor(2) }
  check.raises('unknown Torch class', torch.deserialize, (bytes:gsub('IntTensor', 'OddTensor')))
end)

test('mutated bytecode loads or names the offset', function()
  local count = 0
  local bytes = torch.serialize(function(x)
    local constants = { 1, 2.5, 'three', true, key = -7 }
    return function()
      count = count + x * 0.1
      return constants, count
    end
  end)
  math.randomseed(1)
  mutateOften({ bytes }, 3000)
  collectgarbage()
end)
