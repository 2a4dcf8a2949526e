-- Large groups, of which a GPU's work-item takes four neighbours.

local test, check = ...

test('large groups give the same bits whatever their length and alignment', function()
  local code = [[
    torch.manualSeed(1)
    local sums = {}
    -- Rows, columns, the pitch of the rows, and the first column.
    for _, shape in ipairs { { 1, 70001, 70004, 1 }, { 700, 102, 104, 1 }, { 700, 100, 104, 2 } } do
      local rows, columns, pitch, first = unpack(shape)
      local x, y = torch.ClTensor(rows, pitch):uniform(), torch.ClTensor(rows, pitch):uniform()
      local scales = torch.ClTensor(rows, 1):uniform():expand(rows, columns)
      local a, b = x:narrow(2, first, columns), y:narrow(2, first, columns)
      cltorch.synchronize()
      a:cmul(scales):add(0.5, b)
      b:tanh(a)
      local weights = torch.rand(2 * rows * pitch)
      sums[#sums + 1] = ('%a'):format(torch.cat(x, y):double():view(-1):dot(weights))
    end
    io.write(table.concat(sums, ' '))
  ]]
  local fused = check.script(code, 'CLTORCH_FUSION=always')
  check.matches(fused, '^0x%S+ 0x%S+ 0x%S+$')
  check.equal(fused, (check.script(code, 'CLTORCH_FUSION=0')))
end)
