-- Tensors that a script fills and reads by elements or by rows.

local test, check = ...
local counted = dofile(check.root .. '/tests/engine/support/counting.lua').counted

-- The copies that a body makes to the device, and back.
local function copies(body)
  local prelude = 'local x = torch.ClTensor(100, 100):zero() cltorch.setProfiling(1) '
  local report, status = check.script(prelude .. body .. ' cltorch.dumpProfiling()')
  assert(status == 0, report)
  local function count(place)
    return tonumber(report:match('(%d+) +[%d.]+ +%(copy to ' .. place)) or 0
  end
  return { count('device'), count('host') }
end

test('elements that are written in order are one upload, and read back in two downloads', function()
  local write = 'for i = 1, 100 do for j = 1, 100 do x[i][j] = i - j end end '
  local read = 'for i = 1, 100 do for j = 1, 100 do assert(x[i][j] == i - j) end end'
  check.equal(copies(write .. read), { 1, 2 })
end)

test('rows of two tensors that are filled side by side are one upload for each', function()
  local body = [[
    local labels = torch.ClTensor(100)
    for i = 1, 100 do x[i]:copy(torch.rand(100)) labels[i] = i end
  ]]
  check.equal(copies(body), { 2, 0 })
end)

test('elements in any order are one launch, and the last write to each counts', function()
  local words = { '', 'Byte', 'Short', 'Int', 'Long', 'Half' }
  words[7] = cltorch.getDeviceProperties().hasDouble and 'Double' or nil
  for _, word in ipairs(words) do
    torch.manualSeed(1)
    local x, expected = torch['Cl' .. word .. 'Tensor'](30, 40):zero(), torch.zeros(30, 40)
    local launches = counted('launches', function()
      for _ = 1, 2000 do
        local i, j = torch.random(30), torch.random(40)
        local value = word == 'Long' and -2 ^ 40 - i or torch.random(100)
        x[i][j], expected[i][j] = value, value
      end
    end)
    assert(launches == 1 and x:double():equal(expected), word)
  end
end)

test('a loop that reads and writes elements waits once', function()
  local x = torch.ClTensor(500):fill(1)
  local waits = counted('waits', function()
    for i = 2, 500 do
      x[i] = x[i] + x[i - 1]
    end
  end)
  check.equal({ waits - 1, x:sum() }, { 1, 500 * 501 / 2 })
end)

test('reads, writes and kernels in any order see each other', function()
  for _, size in ipairs { 40, 5000, 70000 } do
    torch.manualSeed(size)
    local host = torch.FloatTensor(size):zero()
    local x = host:cl()
    for step = 1, 3000 do
      local kind, at = torch.random(40), torch.random(step % 2 == 0 and size - 9 or 30)
      if kind == 1 then
        x:narrow(1, at, 10):add(1)
        host:narrow(1, at, 10):add(1)
      elseif kind < 6 then
        local run = torch.FloatTensor(torch.random(9)):random(99)
        x:narrow(1, at, run:size(1)):copy(run)
        host:narrow(1, at, run:size(1)):copy(run)
      elseif kind < 30 then
        x[at], host[at] = step, step
      else
        check.equal(x[at], host[at])
      end
    end
    assert(x:float():equal(host))
  end
end)

test('many reads of a large tensor wait seldom', function()
  local x = torch.range(1, 2 ^ 20):cl():add(1)
  local waits = counted('waits', function()
    for _ = 1, 5000 do
      local at = torch.random(2 ^ 20)
      check.equal(x[at], at + 1)
    end
  end)
  assert(waits < 100, waits)
end)
