local test, check = ...

require('clnn')

local cases = dofile(check.root .. '/tests/nn/support/cases.lua')
local gradients = assert(loadfile(check.root .. '/tests/nn/support/gradients.lua'))(check)

for _, row in ipairs(dofile(check.root .. '/tests/nn/support/spatial_cases.lua')) do
  table.insert(cases.layers, row)
end

local function toDevice(value)
  return cases.map(value, function(tensor)
    return tensor:cl()
  end)
end

local function snapshot(value)
  return cases.map(value, function(tensor)
    return tensor:double():clone()
  end)
end

local function passes(module, input, gradOutput)
  local output = module:forward(input)
  module:zeroGradParameters()
  return { output, module:backward(input, gradOutput), (select(2, module:parameters())) }
end

local function prepare(row, seed)
  torch.manualSeed(seed)
  local module, input = cases.build(row), cases.draw(row[3])
  local gradOutput = cases.map(module:forward(input), function(output)
    return output:clone():uniform(-1, 1)
  end)
  return module, input, gradOutput
end

for number, row in ipairs(cases.layers) do
  local name = ('%s (row %d)'):format(row[1], number)

  if not row.inexact then
    test(name .. ' gives the gradient of its output', function()
      local module, input = prepare(row, number)
      gradients.checkModule(module, input, row.indices)
    end)
  end

  test(name .. ' is the same on the device, and does not wait for it', function()
    local module, input, gradOutput = prepare(row, number)
    local twin = module:clone():cl()
    local expected = snapshot(passes(module, input, gradOutput))
    input, gradOutput = toDevice(input), toDevice(gradOutput)
    local before = cltorch.getStats().waits
    local results = passes(twin, input, gradOutput)
    if not row.waits then check.equal(cltorch.getStats().waits, before) end
    check.close(results, expected, 1e-4)
  end)

  test(name .. ' works after clearState and saving', function()
    local module, input, gradOutput = prepare(row, number)
    local expected = snapshot(passes(module, input, gradOutput))
    local loaded = torch.deserialize(torch.serialize(module:clearState()))
    check.close(passes(loaded, input, gradOutput), expected, 1e-6)
  end)
end

for number, row in ipairs(cases.criterions) do
  local name = ('%s (row %d)'):format(row[1], number)
  local function prepareCriterion()
    torch.manualSeed(number)
    return cases.build(row), cases.draw(row[3]), cases.draw(row[4])
  end

  test(name .. ' gives the gradient of its loss', function()
    local criterion, input, target = prepareCriterion()
    local function loss()
      return (criterion:forward(input, target))
    end
    assert(loss() ~= 0, 'the case has no loss to learn from')
    gradients.compare(loss, input, snapshot(criterion:backward(input, target)))
  end)

  test(name .. ' is the same on the device, and waits only for its loss', function()
    local criterion, input, target = prepareCriterion()
    local twin, deviceInput, deviceTarget =
      criterion:clone():cl(), toDevice(input), toDevice(target)
    check.close(twin:forward(deviceInput, deviceTarget), criterion:forward(input, target), 1e-4)
    local before = cltorch.getStats().waits
    local gradInput = twin:backward(deviceInput, deviceTarget)
    check.equal(cltorch.getStats().waits, before)
    check.close(gradInput, criterion:backward(input, target), 1e-4)
  end)
end
