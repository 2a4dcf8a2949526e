local test, check = ...

require('nn')

local function inspect(value, name)
  local output
  check.withFolder(function(folder)
    cltorch.save(folder .. '/' .. (name or 'a.t7'), value)
    local command = 'cd %s && %s --inspect %s && ls'
    output = check.shell(command:format(check.quote(folder), check.clth, name or 'a.t7'))
  end)
  return output
end

test('it shows the tree, with classes, shapes and counts', function()
  local layer = nn.Linear(400, 3)
  local net = nn.Sequential():add(layer):add(layer:clone('weight', 'bias'):noBias()):add(layer)
  check.equal(
    inspect({ net = net, note = 'two\nlines', [2] = torch.IntStorage(4):fill(0) }),
    [[
a.t7: table, 3 entries
  [2]: torch.IntStorage 4
  net: nn.Sequential, 1,203 parameters
    modules[1]: nn.Linear(400 -> 3), 1,203 parameters
      bias: torch.DoubleTensor 3
      weight: torch.DoubleTensor 3x400
    modules[2]: nn.Linear(400 -> 3) without bias, 1,200 parameters
      weight: torch.DoubleTensor 3x400
    modules[3]: the same as net.modules[1]
  note: "two\nlines"
in all: 1 network, 1,203 parameters
a.t7
]]
  )
  check.matches(inspect({ x = torch.ones(2, 3) }, 'a.npz'), '\n  x: torch.DoubleTensor 2x3\n')
end)

test('it looks into HDF5 files and the containers of tds', function()
  local path = check.quote(check.root .. '/tests/hdf5/files/new.h5')
  check.matches(check.shell(check.clth .. ' --inspect ' .. path), '\n  vast: dataset %d')
  local hash = require('tds').Hash({ list = require('tds').Vec({ torch.ones(2) }) })
  check.matches(inspect(hash), 'tds.Hash\n  list: tds.Vec\n    %[1%]: torch.DoubleTensor 2\n')
end)

test('it runs no stored function, and needs no class', function()
  local function leaveTrace()
    io.open('ran', 'w'):close()
  end
  local Unknown, Module = torch.class('InspectTestLayer', 'nn.Module', {})
  local unknown, known = Unknown.new(), nn.SpatialFullConvolution(1, 1, 1, 1)
  Module.__init(unknown)
  unknown.weight = torch.ones(5)
  for _, name in ipairs({ 'read', '__read', '__tostring__', 'parameters', 'backCompatibility' }) do
    unknown[name], known[name] = leaveTrace, leaveTrace
  end
  local output = inspect({ known, unknown, leaveTrace })
  check.matches(output, 'InspectTestLayer %(unknown class%), 5 parameters')
  check.matches(output, '7 parameters\na.t7\n$')
end)

test('it ends on cycles, and is brief on long and deep tables', function()
  local value, net = { losses = torch.range(1, 1e5):totable(), chain = {} }, nn.Sequential()
  value.self, value.net = value, net
  net.modules[1] = net
  for _ = 1, 100 do
    value.chain = { next = value.chain }
  end
  local output = inspect(value)
  check.matches(
    output,
    'and 99,960 more entries\n.*modules%[1%]: the same as net\n  self: the same as a.t7'
  )
  assert(select(2, output:gsub('\n', '')) < 100, output)
end)

test("it gives a CUDA file's own names, and an error for a damaged one", function()
  local path = check.root .. '/tests/saved/torch7/'
  local output = check.shell(check.clth .. ' --inspect ' .. check.quote(path .. 'convnet_cudnn.t7'))
  check.matches(output, 'cudnn.SpatialConvolution.*torch.CudaTensor')
  local message, status =
    check.shell(check.clth .. ' --inspect ' .. check.quote(path .. 'absent.t7'))
  check.equal({ message:match('^clth: cannot open'), status }, { 'clth: cannot open', 1 })
end)
