-- What an iteration of a recurrent network costs on a GPU, at char-rnn's default sizes.

local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)

local function launches(device, program)
  local code = ([[
    local root = %q
    %s
    for _ = 1, 3 do
      iterate()
      cltorch.synchronize()
    end
    local before = cltorch.getStats().launches
    iterate()
    cltorch.synchronize()
    print(cltorch.getStats().launches - before)]]):format(check.root, program)
  return tonumber(fake.succeeds('FAKE_DRY=1 FAKE_DEVICE=' .. device, code))
end

for _, device in ipairs { 'nvidia', 'intel' } do
  test('a graph for each of 50 time steps takes 500 launches at most, on ' .. device, function()
    local program = "local iterate = dofile(root .. '/tests/nn/support/unrolled.lua')(50)"
    local count = launches(device, program)
    assert(count <= 500, count)
  end)

  test('the character LSTM takes 300 launches at most, on ' .. device, function()
    local program = [[
      require 'clnn'
      require 'optim'
      local options, state = { layers = 2, size = 128, dropout = 0 }, {}
      local symbols = 'abcdefghijklmnopqrstuvwxyz'
      local model = dofile(root .. '/examples/char_lstm/model.lua').new(symbols, options, { 1 })
      local text = torch.ClTensor(50, 50):fill(1)
      local function objective()
        return model:lossAndGradients(text, text:view(-1))
      end
      local function iterate()
        optim.adam(objective, model.parameters, state)
      end]]
    local count = launches(device, program)
    assert(count <= 300, count)
  end)
end
