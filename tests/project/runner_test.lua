-- The test runner and its assertions can fail.

local test, check = ...

local function run(code)
  local results
  check.withFolder(function(folder)
    check.writeFile(folder .. '/a.lua', 'local test, check = ... ' .. code)
    local runner = check.quote(check.root .. '/tests/run.lua')
    results = { check.shell(('%s %s %s/a.lua'):format(check.clth, runner, check.quote(folder))) }
  end)
  return results[1]:match('([^\n]*)\n$'), results[2]
end

test('the runner counts each outcome apart', function()
  for code, expected in pairs({
    ["test('a', print)"] = { '1 passed, 0 failed, 0 skipped', 0 },
    ["test('a', error) test('b', print)"] = { '1 passed, 1 failed, 0 skipped', 1 },
    ["test('a', function() check.withFolder(check.skip) end)"] = {
      '0 passed, 0 failed, 1 skipped',
      0,
    },
    ["check.skip('no tool')"] = { '0 passed, 0 failed, 1 skipped', 0 },
    ["test('a', function() os.exit(0) end)"] = { '0 passed, 1 failed, 0 skipped', 1 },
    ['return'] = { '0 passed, 1 failed, 0 skipped', 1 },
  }) do
    check.equal({ run(code) }, expected)
  end
end)

test('equal tells types and large longs apart', function()
  local floats = torch.FloatTensor({ 1, 2 })
  check.equal({ floats, floats }, { floats:clone(), { 1, 2 } })
  check.raises('is a torch.DoubleTensor', check.equal, { floats:double() }, { floats })
  check.raises('is a table', check.equal, { 1, 2 }, floats)
  check.raises('expected 1', check.equal, '1', 1)
  local large = torch.LongTensor({ 2 ^ 60 })
  check.raises('expected', check.equal, large + 1, large)
end)

test('close refuses NaN, other shapes and missing values', function()
  check.raises('is nan', check.close, 0 / 0, 1)
  check.raises('expected', check.close, torch.ones(2, 1), torch.ones(2))
  check.raises('unexpected', check.close, torch.ones(3), torch.ones(2))
  check.raises('is nil', check.close, torch.Tensor(), torch.ones(2))
end)
