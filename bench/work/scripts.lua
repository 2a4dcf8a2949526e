-- Whole training scripts, unmodified. Each runs in a coroutine that pauses after every step of its
-- optimiser, so that a call is one whole iteration: batch, passes, update and report.

local floats = require 'bench.floats'
local writeText = require 'bench.work.text'

-- Rounding differences grow as training goes on, so only the first losses are compared.
local COMPARED_LOSSES = 8

local scripts = {}

local function stepping(path, options, optimiser, beforeFirstStep)
  require 'optim'
  local step, losses = optim[optimiser], {}
  optim[optimiser] = function(objective, parameters, ...)
    if #losses == 0 and beforeFirstStep then beforeFirstStep(parameters) end
    local result, loss = step(objective, parameters, ...)
    losses[#losses + 1] = loss[1]
    coroutine.yield()
    return result, loss
  end
  _G.arg = { [0] = path }
  for name, value in pairs(options) do
    table.insert(arg, '-' .. name)
    table.insert(arg, tostring(value))
  end
  local run = coroutine.wrap(assert(loadfile(path)))
  run()
  return {
    run = run,
    isScript = true,
    answer = function()
      return torch.FloatTensor({ unpack(losses, 1, math.min(#losses, COMPARED_LOSSES)) })
    end,
  }
end

function scripts.char_rnn(side, batch)
  local checkout, folder = os.getenv('CHAR_RNN'), side.folder .. '/' .. side.name
  paths.mkdir(folder)
  writeText(folder .. '/input.txt', batch)
  package.path = checkout .. '/?.lua;' .. package.path
  local onDevice = side.name == 'cltorch'
  local work = stepping(checkout .. '/train.lua', {
    data_dir = folder,
    checkpoint_dir = folder,
    batch_size = batch,
    gpuid = onDevice and cltorch.getDevice() - 1 or -1,
    opencl = onDevice and 1 or 0,
  }, 'rmsprop')
  -- The script falls back to the host when it cannot load a package.
  side.facts.type = torch.type(_G.params)
  assert(side.facts.type == torch.type(side.place(torch.FloatTensor())), side.facts.type)
  return work
end

function scripts.char_lstm(side, batch)
  local text = side.folder .. '/input.txt'
  writeText(text, batch)
  local options = { text = text, checkpoint = side.folder .. '/model.t7', batch = batch }
  options.device = cltorch.getDevice()
  return stepping(side.root .. 'examples/char_lstm.lua', options, 'adam', function(parameters)
    floats.write(side.folder .. '/operands', parameters)
  end)
end

return scripts
