-- The doctor's trial of the current device. It runs in a process of its own.

local selftest = require 'cltorch.selftest'

local function kernel(new)
  return new.dense(37, 21):mul(3):add(new.dense(37, 21)):tanh():sum(2)
end

local function product(new)
  return torch.mm(new.dense(13, 9), new.dense(9, 17))
end

local function convolution(new)
  return torch.conv2(new.dense(3, 12, 12), new.dense(4, 3, 3, 3))
end

local STEPS = { { 'kernel', kernel }, { 'product', product }, { 'convolution', convolution } }

return function()
  for _, step in ipairs(STEPS) do
    local ok, message = pcall(selftest.compare, step[2])
    if not ok then
      io.stderr:write(('the %s failed: %s\n'):format(step[1], tostring(message)))
      os.exit(1)
    end
  end
end
