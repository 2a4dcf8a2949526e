-- The export as a whole: its files, its errors, and the command line.

local test, check = ...

local suite = loadfile(check.root .. '/tests/onnx/support/suite.lua')(test, check)
local classes = dofile(check.root .. '/tests/onnx/support/classes.lua')

local function listing(folder)
  return (
    check.shell(('cd %s && find . ! -name . | LC_ALL=C sort | xargs'):format(check.quote(folder)))
  )
end

local function clth(folder, words)
  -- With no driver to find, so that needing a device would fail.
  local command = 'cd %s && OCL_ICD_FILENAMES= OCL_ICD_VENDORS="$PWD" %s %s'
  return check.shell(command:format(check.quote(folder), check.clth, words))
end

local function saved(name, ...)
  local sizes = { ... }
  return {
    name = name,
    make = function()
      local network = cltorch.load(check.root .. '/tests/saved/' .. name, { device = 'host' })
      return network, network:parameters()[1].new(unpack(sizes)):uniform()
    end,
  }
end

suite.run({
  {
    name = 'a network with shared weights',
    make = function()
      local layer = nn.Linear(40, 40)
      return nn.Sequential():add(layer):add(layer:clone('weight', 'bias')), torch.rand(1, 40)
    end,
    options = { external = true },
    check = function(report)
      check.equal({ report.numbers, #check.readFile(report.data) }, { 40 * 41, 40 * 40 * 4 })
    end,
  },
  {
    name = 'a classifier that drops a batch of one',
    shapes = 'batch 2 4 4',
    make = function()
      local network = nn.Sequential():add(nn.SpatialMaxPooling(1, 1)):add(nn.View(32))
      return network:add(nn.Linear(32, 3)), torch.rand(1, 2, 4, 4), torch.rand(3, 2, 4, 4)
    end,
  },
  {
    name = 'a network that takes only even sizes',
    shapes = 'batch planes height width',
    make = function()
      local coarse =
        nn.Sequential():add(nn.SpatialMaxPooling(2, 2)):add(nn.SpatialUpSamplingNearest(2))
      local network = nn.Sequential():add(nn.ConcatTable():add(coarse):add(nn.Identity()))
      return network:add(nn.JoinTable(2)), torch.rand(1, 2, 4, 4), torch.rand(3, 1, 8, 6)
    end,
  },
  {
    name = 'a network on the device',
    shapes = '2 3',
    options = { fixed = true },
    make = function()
      return nn.Linear(3, 2):cl(), torch.rand(2, 3):cl()
    end,
  },
  {
    name = 'bytes',
    make = function()
      local function brighten(_, x)
        return { x + 200, x:double() / 255, (x:double() * 0.7):int() }
      end
      return classes.Own(brighten),
        torch.ByteTensor({ { 1, 100 } }),
        torch.ByteTensor({ { 255 }, { 0 } })
    end,
  },
  saved('torch7/convnet_cudnn.t7', 2, 3, 8, 12),
})

test('the model, the sample, the random stream and the globals are left as they were', function()
  local network = nn.Sequential():add(nn.LookupTable(2 ^ 13, 8, 0, 0.1)):add(nn.ReLU(true))
  network:add(nn.View(-1, 2, 2, 2)):add(classes.PerSample(2)):add(nn.SpatialBatchNormalization(2))
  local sample, floor, add = torch.Tensor({ 1, 2 }), math.floor, torch.add
  local function state()
    return torch.serialize({ network, sample, torch.getRNGState() })
  end
  local before = state()
  check.withFolder(function(folder)
    cltorch.export(network, sample, folder .. '/a.onnx')
    check.equal(
      listing(folder),
      ('./a.onnx @ @/input_0.pb @/output_0.pb\n'):gsub('@', './a_test_data_set_0')
    )
  end)
  assert(state() == before and math.floor == floor and torch.add == add)
end)

test('a failed export names the layer and the line, and writes nothing', function()
  local keyed, line = { [1] = 2 }, debug.getinfo(1, 'l').currentline
  -- stylua: ignore
  local failures = {
    { 'reads a value to decide what', function(_, x) if x:sum() > 0 then return x end end },
    { 'reads a value', function(_, x) return x:gt(0):any() and x end },
    { 'reads a value', function(_, x) return x:data()[0] and x end },
    { 'how often to loop', function(_, x) for _ = 1, x:max() do x:mul(2) end return x end },
    { 'calls cumprod', function(_, x) return x:cumprod(2) + 1 end },
    { 'random numbers', function(_, x) return x:clone():uniform() + x end },
  }
  local function export(fn, path)
    local inner = nn.ConcatTable():add(classes.Own(fn))
    cltorch.export(nn.Sequential():add(nn.Abs()):add(inner), torch.ones(2, 2), path)
  end
  local layer = '^cannot export model.modules%[2%].modules%[1%] %(test.Own%): '
  check.withFolder(function(folder)
    local path = folder .. '/model.onnx'
    check.writeFile(path, 'earlier')
    for i, failure in ipairs(failures) do
      local pattern = ('%s[^:]*export_test.lua:%d: .*%s'):format(layer, line + 2 + i, failure[1])
      check.raises(pattern, export, failure[2], path)
    end
    check.raises(layer .. 'its trace does not give', export, function(_, x)
      return x * (keyed[x:max()] or 1)
    end, path)
    check.raises(
      '^cannot export model %(nn.Linear%).*size mismatch',
      cltorch.export,
      nn.Linear(3, 1),
      torch.ones(2),
      path
    )
    check.equal({ listing(folder), check.readFile(path) }, { './model.onnx\n', 'earlier' })

    paths.mkdir(folder .. '/test_data_set_0/output_0.pb')
    check.raises('cannot write', cltorch.export, nn.Abs(), torch.ones(2), path)
    check.raises(
      'cannot write',
      cltorch.export,
      nn.Abs(),
      torch.ones(2),
      folder .. '/absent/a.onnx'
    )
    check.equal(listing(folder), './model.onnx ./test_data_set_0 ./test_data_set_0/output_0.pb\n')
    check.equal(check.readFile(path), 'earlier')
  end)
end)

test('bad arguments are errors', function()
  check.raises('expected a network', cltorch.export, {}, torch.ones(1), 'a.onnx')
  check.raises('must be a tensor', cltorch.export, nn.Abs(), nil, 'a.onnx')
  check.raises('is empty', cltorch.export, nn.Abs(), torch.Tensor(), 'a.onnx')
  check.raises('not a file name', cltorch.export, nn.Abs(), torch.ones(1))
  check.raises(
    "unknown option 'fix'",
    cltorch.export,
    nn.Abs(),
    torch.ones(1),
    'a.onnx',
    { fix = 1 }
  )
end)

test("cudnn's own classes export under --cuda-as-cl", function()
  local path = check.quote(check.root .. '/tests/saved/torch7/convnet_cudnn.t7')
  check.withFolder(function(folder)
    local words = '--cuda-as-cl -l cudnn --convert %s a.onnx --input 1x3x8x12'
    check.matches(clth(folder, words:format(path)), 'output: float batch x 4\n')
  end)
end)

test('--convert finds the network, and makes a sample for it', function()
  local step = nn.ParallelTable():add(nn.LookupTable(5, 2)):add(nn.CAddTable())
  check.withFolder(function(folder)
    torch.save(folder .. '/one.t7', { protos = { rnn = step, loss = nn.MSECriterion() } })
    torch.save(folder .. '/two.t7', { a = nn.Abs(), list = { nn.Sequential():add(classes.Own()) } })
    torch.save(folder .. '/sample.t7', torch.ones(2, 7))
    for words, expected in pairs({
      ["one.t7 a.onnx --input '2x3:long,[2x4,2x4]'"] = 'input_1: long batch.*input_2_2: float',
      ['two.t7 a.onnx --field a --input sample.t7 --fixed'] = 'input: float 2 x 7\n',
      ['two.t7 b.onnx --input 1'] = '^clth: .*2 networks.*\n  %-%-field a .*\n  %-%-field list.1 ',
      ['two.t7 b.onnx --field list.1 --input 1'] = 'modules%[1%] %(test.Own%).* with %-l',
      ['two.t7 b.onnx --field c --input 1'] = "no field 'c'",
      ['one.t7 b.onnx'] = "needs the input's sizes",
      ['one.t7 b.onnx --input 1xx3'] = "not '1xx3'",
    }) do
      local output, status = clth(folder, '--convert ' .. words)
      check.matches(output, expected)
      check.equal(status, words:find('a.onnx') and 0 or 1)
    end
    assert(not listing(folder):find('b[._]'))
  end)
end)
