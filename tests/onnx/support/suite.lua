-- Exports many networks, and has one Python process check them all.

local test, check = ...

require('clnn')
require('nngraph')

local Graph = require('cltorch.onnx.graph')
local model = require('cltorch.onnx.model')
local native = require('cltorch.load_native')

local suite = {}

local PYTHON = 'PATH=%s/build/python/bin:"$PATH" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python3 '
PYTHON = PYTHON:format(check.quote(check.root))

local function leaves(activity)
  local list = {}
  model.mapLeaves(activity, '', function(leaf)
    table.insert(list, type(leaf) == 'number' and torch.Tensor({ leaf }) or leaf)
  end)
  return list
end

-- Adds what the network itself gives for another input to the proof.
local function addDataSet(folder, network, input, report)
  local copy = model.workingCopy(network)
  copy:evaluate()
  paths.mkdir(folder)
  for role, activity in pairs({ input = input, output = copy:forward(model.workingCopy(input)) }) do
    for i, tensor in ipairs(leaves(activity)) do
      local port = report[role .. 's'][i]
      local head = native.onnxTensor(
        port.name,
        Graph.ELEMENTS[port.type:gsub('^%l', string.upper)],
        tensor:size():totable(),
        {}
      )
      local bytes = native.encodeElements(tensor[port.type](tensor))
      local path = ('%s/%s_%d.pb'):format(folder, role, i - 1)
      check.writeFile(path, head .. native.onnxFieldHead(9, #bytes) .. bytes)
    end
  end
end

-- The shapes of an export's inputs, as in 'batch 3 height width, batch 4'.
function suite.shapes(report)
  local texts = {}
  for i, port in ipairs(report.inputs) do
    texts[i] = table.concat(port.shape, ' ')
  end
  return table.concat(texts, ', ')
end

-- Gives what verify.py says of each folder, or nil without its packages.
function suite.verify(folders)
  local words = { check.quote(check.root .. '/tests/onnx/support/verify.py') }
  for i, folder in ipairs(folders) do
    words[i + 1] = check.quote(folder)
  end
  local output, verdicts = check.shell(PYTHON .. table.concat(words, ' ')), {}
  if output:find('No module named') or output:find('python3: .*not found') then return nil end
  for folder, verdict in output:gmatch('([^\t\n]+)\t([^\n]*)') do
    verdicts[folder] = verdict
  end
  return setmetatable(verdicts, {
    __index = function()
      return output
    end,
  })
end

-- A case has a `name`, and `make`, which gives the network, the sample and other inputs, or
-- functions that make one from the report. It may have `options`, the expected `shapes`, and
-- `check`, which takes the report.
function suite.run(cases)
  check.withFolder(function(root)
    local folders, names = {}, {}
    for i, case in ipairs(cases) do
      test(case.name .. ' exports', function()
        torch.manualSeed(case.seed or i)
        local folder, made = root .. '/' .. i, { case.make() }
        paths.mkdir(folder)
        local report = cltorch.export(made[1], made[2], folder .. '/model.onnx', case.options)
        if case.shapes and suite.shapes(report) ~= case.shapes then error(report.summary, 0) end
        if case.check then case.check(report) end
        for j = 3, #made do
          local other = type(made[j]) ~= 'function' and made[j] or made[j](report)
          if other then addDataSet(folder .. '/test_data_set_' .. j - 2, made[1], other, report) end
        end
        folders[#folders + 1], names[folder] = folder, case.name
      end)
    end
    local verdicts = folders[1] and suite.verify(folders)
    for _, folder in ipairs(folders) do
      test(names[folder] .. ' matches in ONNX Runtime', function()
        if not verdicts then check.skip("it needs Python's onnx and onnxruntime") end
        assert(verdicts[folder]:find('^ok'), verdicts[folder])
      end)
    end
  end)
end

return suite
