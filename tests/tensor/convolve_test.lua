local test, check = ...

test('convolution flips the kernel, and correlation does not, in every type', function()
  for _, word in ipairs { 'Byte', 'Char', 'Short', 'Int', 'Long', 'Float', 'Double' } do
    local new = torch[word .. 'Tensor']
    local x, k = new { { 1, 2, 3 }, { 4, 5, 6 } }, new { { 1, 10 }, { 0, 2 } }
    check.equal(torch.xcorr2(x, k), { { 31, 44 } })
    check.equal(x:conv2(k, 'V'), { { 47, 60 } })
    check.equal(torch.conv2(x, k, 'F'), { { 1, 12, 23, 30 }, { 4, 47, 60, 66 }, { 0, 8, 10, 12 } })
    check.equal(torch.xcorr2(x, k, 'F'), { { 2, 4, 6, 0 }, { 18, 31, 44, 3 }, { 40, 54, 65, 6 } })
  end
end)

test('planes are kept apart or summed, by the number of dimensions', function()
  local x, k = torch.randn(3, 5, 6), torch.randn(2, 3, 2, 3)
  local summed = torch.conv2(x, k, 'F')
  for q = 1, 2 do
    local apart = torch.conv2(x, k[q], 'F')
    check.close(apart:sum(1)[1], summed[q], 1e-12)
    check.equal(apart[3], torch.conv2(x[3], k[q][3], 'F'))
  end
end)

test('a volume is a sum of its slices', function()
  local x, k = torch.randn(3, 5, 6), torch.randn(2, 2, 3)
  local result = torch.Tensor()
  assert(rawequal(torch.conv3(result, x, k), result))
  check.close(result[2], torch.conv2(x[2], k[2]) + torch.conv2(x[3], k[1]), 1e-12)
  check.close(torch.xcorr3(x, k, 'F')[1], torch.xcorr2(x[1], k[2], 'F'), 1e-12)
end)

test('bad shapes and options are refused', function()
  check.raises('smaller than the kernel', torch.conv2, torch.ones(2, 5), torch.ones(3, 3))
  check.raises('planes differ', torch.conv2, torch.ones(2, 5, 5), torch.ones(2, 3, 2, 2))
  check.raises("expected 'V' or 'F'", torch.conv2, torch.ones(3, 3), torch.ones(2, 2), 'S')
  check.raises('invalid arguments', torch.conv3, torch.ones(3, 3), torch.ones(2, 2))
end)
