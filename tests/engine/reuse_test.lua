-- Work that the engine saves: packed copies of weights, shared launches, and dropped stores.

local test, check = ...

local function run(code, mode)
  local output, status = check.script(code, 'CLTORCH_FUSION=' .. mode)
  assert(status == 0, output)
  return assert(loadstring('return ' .. output))()
end

-- A program gives a table with the launches of its marked part, and its results as exact text.
local PRELUDE = [[
  torch.manualSeed(1)
  local results, launches = {}, 0
  local function random(...) return torch.FloatTensor(...):uniform(-1, 1):cl() end
  local function note(tensor)
    local weights = torch.range(1, tensor:nElement()):sin()
    results[#results + 1] = ('%.17g'):format(tensor:double():view(-1):dot(weights))
  end
  local function counting(body)
    cltorch.synchronize()
    launches = -cltorch.getStats().launches
    body()
    cltorch.synchronize()
    launches = launches + cltorch.getStats().launches
  end
]]
local REPORT =
  " io.write('{launches = ', launches, ', results = {', table.concat(results, ','), '}}')"

-- Returns the launches without fusion and with it.
local function sameBits(code)
  local plain, eager = run(PRELUDE .. code .. REPORT, '0'), run(PRELUDE .. code .. REPORT, 'always')
  assert(#plain.results > 0)
  check.equal(eager.results, plain.results)
  return { plain.launches, eager.launches }
end

test('a factor that is used again gives the same bits, however it was last written', function()
  sameBits([[
    local flat = random(40000)
    local weights = flat:narrow(1, 8, 67 * 300):view(67, 300)
    local x, bias = random(11, 310):narrow(2, 4, 300), random(1, 67):expand(11, 67)
    for _, change in ipairs {
      function() end,
      function() flat:mul(0.5) end,
      function() weights[67][300] = 9 end,
      function() flat:copy(flat:float():neg()) end,
      function() weights:addmm(random(67, 3), random(3, 300)) end,
      function() weights:indexFill(1, torch.LongTensor { 2 }, 3) end,
      function() weights:apply_on_gpu('x += 1') end,
      function() flat:resize(50000) end,
    } do
      change()
      for rows = 8, 11 do
        note(torch.addmm(2, bias:narrow(1, 1, rows), 3, x:narrow(1, 1, rows), weights:t()))
        note(torch.mm(bias:narrow(1, 1, rows):clone(), weights))
      end
    end
  ]])
end)

test('two products with such factors share a launch, unless one needs the other', function()
  local launches = sameBits([[
    local first, second = random(70, 70), random(130, 70):t()
    local x, y, z = random(9, 70), random(9, 70), random(9, 130)
    for _ = 1, 3 do y:mm(x, first) z:mm(x, second) end
    for _, steps in ipairs {
      function() y:mm(x, first) z:mm(y, second) end,
      function() z:mm(x, second) x:mm(y, first) end,
      function() y:mm(x, first) y:addmm(0.5, 0.1, x, first) end,
      function() y:mm(x, first) x:copy(torch.FloatTensor(9, 70):fill(0.1)) end,
      function() y:mm(x, first) x:addmm(y, first) end,
      function() z:mm(y, second) y:tanh() end,
    } do
      steps()
      note(x) note(y) note(z)
    end
    counting(function() y:mm(x, first) z:mm(x, second) end)
    note(y) note(z)
  ]])
  check.equal(launches, { 2, 1 })
end)

test('a sum and the operations on its column slices are one launch', function()
  local launches = sameBits([[
    local a, b, sum = random(5, 60):narrow(2, 3, 57), random(57, 5):t(), random(5, 57)
    local gate, cell = random(5, 19), random(5, 19)
    counting(function()
      sum:add(a, b):mul(2)
      gate:sigmoid(sum:narrow(2, 20, 19))
      cell:tanh(sum:narrow(2, 39, 19)):cmul(gate):add(sum:narrow(2, 1, 19))
    end)
    note(sum) note(cell)
    -- This slice straddles two of the others.
    sum:add(a, b)
    note(gate:neg(sum:narrow(2, 10, 19)))
  ]])
  check.equal(launches, { 6, 1 })
end)

test('an upload replaces a pending fill, but not the work that read it', function()
  local launches = sameBits([[
    local x, y, ones = random(20), random(20), torch.FloatTensor(20):fill(1)
    counting(function() x:zero():copy(ones) end)
    note(x)
    y:add(x:fill(3))
    note(x:copy(ones)) note(y)
    x:fill(5):narrow(1, 1, 10):copy(ones:narrow(1, 1, 10))
    note(x)
  ]])
  check.equal(launches, { 1, 0 })
end)
