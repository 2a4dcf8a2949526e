-- The printed form of tensors and storages. The expected texts are Torch7's.

local test, check = ...

local function printsAs(name, value, lines)
  test(name, function()
    check.equal(tostring(value), table.concat(lines, '\n') .. '\n')
  end)
end

for name, case in pairs {
  ['integers'] = { { 7, -40 }, '  7', '-40' },
  ['huge integers'] = { { 1, 1e9 }, ' 1.0000e+00', ' 1.0000e+09' },
  ['fractions'] = { { 0.5, -12.25 }, '  0.5000', '-12.2500' },
  ['a common factor'] = { { 0.002, 0.0005 }, '0.001 *', ' 2.0000', ' 0.5000' },
  ['a wide range'] = { { 1e-120, 1 }, ' 1.0000e-120', '  1.0000e+00' },
  ['NaN'] = { { 0 / 0, 2 }, 'nan', '2.000000' },
} do
  local values = table.remove(case, 1)
  printsAs(
    name,
    torch.DoubleTensor(values),
    { table.concat(case, '\n'), '[torch.DoubleTensor of size 2]' }
  )
end

printsAs('no dimension', torch.IntTensor(), { '[torch.IntTensor with no dimension]' })
printsAs('empty storage', torch.ByteStorage(), { '[torch.ByteStorage of size 0]' })
printsAs('storage', torch.LongStorage { 3, 10 }, { '  3', ' 10', '[torch.LongStorage of size 2]' })

printsAs('transposed matrix', torch.IntTensor { { 1, 2 }, { 3, 4 } }:t(), {
  ' 1  3',
  ' 2  4',
  '[torch.IntTensor of size 2x2]',
})

printsAs('wide matrix with a factor', torch.DoubleTensor(1, 11):fill(0.002), {
  'Columns 1 to 10',
  '0.001 *',
  ('  2.0000'):rep(10),
  '',
  'Columns 11 to 11',
  '0.001 *',
  '  2.0000',
  '[torch.DoubleTensor of size 1x11]',
})

printsAs('four dimensions', torch.range(1, 4):view(2, 2, 1, 1), {
  '(1,1,.,.) = \n  1\n',
  '(2,1,.,.) = \n  3\n',
  '(1,2,.,.) = \n  2\n',
  '(2,2,.,.) = \n  4',
  '[torch.DoubleTensor of size 2x2x1x1]',
})

test('device tensors and storages', function()
  local tensor = torch.ClTensor { 7, 4, 5 }
  check.equal(tostring(tensor), ' 7\n 4\n 5\n[torch.ClTensor of size 3]\n')
  check.equal(tostring(tensor:storage()), ' 7\n 4\n 5\n[torch.ClStorage of size 3]\n')
end)
