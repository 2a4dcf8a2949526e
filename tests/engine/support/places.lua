-- For tests that hold on the host and on the device alike.

local test, check = ...

-- Declares a seeded test for FloatTensor and one for ClTensor: body(constructor, typeName).
local function onBoth(name, body)
  for _, word in ipairs { 'Float', 'Cl' } do
    test(('%s, %s'):format(name, word), function()
      torch.manualSeed(1)
      body(torch[word .. 'Tensor'], ('torch.%sTensor'):format(word))
    end)
  end
end

-- Like check.equal, for large tensors without NaN.
local function same(actual, expected)
  check.equal(actual:size():totable(), expected:size():totable())
  assert(actual:double():equal(expected:double()), 'the tensors differ')
end

return onBoth, same
