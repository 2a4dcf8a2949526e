local test, check = ...

local function longs(...)
  return torch.LongTensor { ... }
end

local cyclic = {}
cyclic[1] = cyclic

-- {message, function(x)}, where x is a 2 x 3 matrix of ones.
-- stylua: ignore
local MISTAKES = {
  { 'add: inconsistent tensor size: %[2 x 3%] and %[4%]', function(x) x:add(x.new(4)) end },
  { 'copy: inconsistent tensor size', function(x) x:copy(torch.ByteTensor(5)) end },
  { 'cannot multiply %[2 x 3%] by %[2 x 3%]', function(x) x:mm(x, x) end },
  { 'is %[2 x 3%], expected %[2 x 2%]', function(x) x:addmm(x, x:t()) end },
  { 'invalid arguments: %a+Tensor~2D IntTensor~2D\nexpected', function(x) x:cmul(x:int()) end },
  { 'invalid arguments: %a+Tensor~2D table', function(x) x:fill({}) end },
  { 'invalid arguments: none', function(x) x.size() end },
  { 'invalid arguments: userdata', function(x) x.dim(io.stdout) end },
  { "'torch.Other' is not a tensor type", function(x) x:type('torch.Other') end },
  { 'dimension 3 out of range for a 2D tensor', function(x) x:sum(3) end },
  { 'dimension %-1 out of range', function(x) x:transpose(1, -1) end },
  { 'index 3 out of range 1 to 2', function(x) return x[3] end },
  { 'index 4 out of range 1 to 3', function(x) x:indexFill(2, longs(1, 4), 0) end },
  { 'out of range 1 to 3', function(x) x:narrow(2, 2, 3) end },
  { 'expected a whole number, got NaN', function(x) x:narrow(1, 0 / 0, 1) end },
  { 'cannot be negative', function(x) x:resize(2, -3) end },
  { 'too large', function(x) x:resize(2 ^ 40, 2 ^ 40) end },
  { 'not enough memory', function(x) x:resize(2 ^ 50) end },
  { 'expecting a contiguous tensor', function(x) x:t():view(6) end },
  { 'only dimensions of size 1 can grow', function(x) x:expand(4, 3) end },
  { 'a row has 1 elements, but the first has 2', function(x) x.new { { 1, 2 }, { 3 } } end },
  { 'nested more than 64 deep', function(x) x.new(cyclic) end },
  { 'offset 0 is less than 1', function(x) x:set(x:storage(), 0, 2) end },
  { 'the tensor is empty', function(x) x.new():max() end },
  { 'cannot index a tensor with a boolean', function(x) return x[true] end },
  { 'must be positive', function(x) x:normal(0, -1) end },
}

for _, typeName in ipairs { 'torch.FloatTensor', 'torch.ClTensor' } do
  for _, mistake in ipairs(MISTAKES) do
    test(typeName .. ': ' .. mistake[1], function()
      local x = torch.ones(2, 3):type(typeName)
      check.raises(mistake[1], mistake[2], x)
      check.equal(x, { { 1, 1, 1 }, { 1, 1, 1 } })
    end)
  end

  test(typeName .. ': a storage that shrank under its tensor', function()
    local x = torch.ones(6):type(typeName)
    x:storage():resize(2)
    check.raises('needs 6 elements, but its storage has 2', x.sum, x)
  end)

  test(typeName .. ': a finalized tensor', function()
    local x = torch.ones(6):type(typeName)
    getmetatable(x).__gc(x)
    getmetatable(x).__gc(x)
    check.raises('invalid arguments', x.sum, x)
  end)

  test(typeName .. ': any method survives any arguments', function()
    local methods = require('cltorch.load_native').tensor
    local names = {}
    for name in pairs(methods) do
      names[#names + 1] = name
    end
    table.sort(names)
    local function argument()
      local x = torch.range(1, 6):type(typeName)
      -- stylua: ignore
      local choices = {
        x, x:view(2, 3), x:view(1, 2, 3):transpose(1, 3), x:narrow(1, 1, 1):expand(3), x.new(),
        longs(1, 2), torch.ByteTensor { 1 }, torch.LongStorage { 2, 3 }, x:storage(),
        0, 1, 1, 2, 2, -1, 0.5, 2 ^ 61, 0 / 0, true, {}, 'text',
      }
      return choices[torch.random(#choices)], choices[torch.random(5)]
    end
    -- On a device this checks the same code, and each new kernel would take a compile.
    local rounds = typeName == 'torch.ClTensor' and 3 or 150
    torch.manualSeed(1)
    for _, name in ipairs(names) do
      for _ = 1, rounds do
        local arguments = { (select(2, argument())) }
        for i = 2, torch.random(5) do
          arguments[i] = argument()
        end
        local ok, message = pcall(methods[name], unpack(arguments))
        assert(ok or not message:find('internal error'), message)
      end
    end
    pcall(cltorch.synchronize)
  end)
end

test('integer division by zero', function()
  local x = torch.IntTensor { 4, 6 }
  check.raises('division by zero', x.cdiv, x, torch.IntTensor { 2, 0 })
  check.raises('division by zero', x.remainder, x, 0.5)
  check.equal(x, { 4, 6 })
end)

test('an error names the line of the call', function()
  check.raises('errors_test.lua:%d+: size: dimension 2', function()
    return (torch.ClTensor(1):size(2))
  end)
end)

test('an index that a float cannot hold', function()
  local x = torch.ClTensor(1):fill(1):expand(2 ^ 24 + 2)
  check.raises('pass a torch.LongTensor', x.max, x, 1)
end)
