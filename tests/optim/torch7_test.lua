-- The results and the state of each method, against a recording made on Torch7.

local test, check = ...

local folder = check.root .. '/tests/optim/support/'
local expected = torch.load(folder .. 'recorded.t7')

for name, run in pairs(dofile(folder .. 'runs.lua')) do
  test(name .. " gives Torch7's results and state", function()
    check.close(run(), expected[name], 1e-7)
  end)
end
