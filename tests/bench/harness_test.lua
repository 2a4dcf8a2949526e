local test, check = ...

package.path = check.root .. '/?.lua;' .. package.path

local cjson = require('cjson')
local libraries = require('bench.libraries')
local measure = require('bench.measure')
local shell = require('bench.shell')

local function bench(folder, variables, options)
  local line = 'cd %s && TORCH7=%s PYTHON=false %s %s --json results.json %s'
  local script = check.quote(check.root .. '/bench/run.lua')
  return check.shell(line:format(check.quote(folder), variables, check.clth, script, options))
end

test('a row runs beside its peer, and absent peers are named', function()
  check.withFolder(function(folder)
    -- The launcher stands in for Torch7's, and runs the same code on host tensors.
    local output, status =
      bench(folder, check.clth, "--scale 0.001 --only '^[cR][he][as].*[Me] [TP]'")
    assert(status == 0, output)
    check.matches(output, 'chain of 8 ops, 16M +Torch7 +[%d.]+x %([%d.]+%-[%d.]+%)')
    check.matches(output, 'Skipped ResNet%-18 inference PyTorch, because false cannot import torch')

    local rows = cjson.decode(check.readFile(folder .. '/results.json')).rows
    check.equal({ #rows, rows[1].target, rows[1].difference < 1e-6 }, { 1, 4, true })
    bench(folder, check.clth, '--chart chart.svg')
    check.matches(check.readFile(folder .. '/chart.svg'), '^<svg.*16M, over Torch7<.*</svg>\n$')
  end)
end)

test('the sweep compares each side with its peer', function()
  check.withFolder(function(folder)
    local output, status = bench(folder, check.clth, "--only 'sweep tensor/bmm of'")
    assert(status == 0, output)
    check.matches(output, 'tensor/bmm of vectors +[%d.]+x!? +[%d.]+x!? +[%d.]+x')
    check.matches(output, 'double +over Torch7 +mean [%d.]+x, %d of 1 rows')
    check.matches(output, "Skipped the sweep's column PyTorch")
  end)
end)

test('a product agrees with OpenBLAS', function()
  if not libraries.load('OpenBLAS') then check.skip('OpenBLAS is not installed') end
  check.withFolder(function(folder)
    local output, status = bench(folder, 'false', "--scale 0.01 --only '512x128x50'")
    assert(status == 0, output)
    check.matches(output, 'GFLOP/s')
  end)
end)

test('growth compares a row with a larger one of its own', function()
  check.withFolder(function(folder)
    local output, status = bench(folder, 'false', "--scale 0.001 --growth 3 --only '^add'")
    assert(status == 0, output)
    check.matches(output, 'add 16M +time +[%d.]+x %([%d.]+%-[%d.]+%), memory ')
  end)
end)

test('growth serves a row of the host, which has no driver', function()
  check.withFolder(function(folder)
    local options = "--scale 0.001 --growth 3 --only '^mm 512 NN, host$'"
    local output, status = bench(folder, 'false', options)
    assert(status == 0, output)
    check.matches(output, 'mm 512 NN, host +time ')
  end)
end)

test('a wrong answer differs', function()
  local right = torch.FloatTensor({ 1, -4 })
  check.equal(measure.difference(torch.FloatTensor({ 2, -4 }), right), 0.25)
  check.equal(measure.difference(torch.FloatTensor({ 0 / 0, -4 }), right), math.huge)
  check.equal(measure.difference(torch.FloatTensor({ 1 }), right), math.huge)
end)

test('a worker that dies is reported with its last words', function()
  check.withFolder(function(folder)
    local worker = shell.start('peer', { 'sh', '-c', 'echo @ready; echo farewell' }, folder)
    check.raises('peer stopped:\nfarewell', worker.ask, worker, 'time 1')
    worker:stop()
  end)
end)
