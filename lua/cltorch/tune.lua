-- `clth --tune`: searches the tiles for common matrix products ahead of their use.

-- {m, n, k}: square products, and a layer's three products for a small and a large batch.
local SHAPES = {
  { 256, 256, 256 },
  { 1024, 1024, 1024 },
  { 64, 512, 128 },
  { 64, 128, 512 },
  { 512, 128, 64 },
  { 1024, 512, 128 },
  { 1024, 128, 512 },
  { 512, 128, 1024 },
}

local function matrix(order, rows, columns)
  if order == 'N' then return torch.ClTensor(rows, columns):zero() end
  return torch.ClTensor(columns, rows):zero():t()
end

return function()
  local before = cltorch.getBenchmark()
  cltorch.setBenchmark(true)
  for i, shape in ipairs(SHAPES) do
    local m, n, k = unpack(shape)
    io.stderr:write(('Timing %d x %d x %d (%d of %d)\n'):format(m, n, k, i, #SHAPES))
    for first, second in ('NN NT TN'):gmatch('(%u)(%u)') do
      torch.mm(matrix(first, m, k), matrix(second, k, n))
    end
  end
  for _, row in ipairs(cltorch.getTuning()) do
    print(('%4d x %4d x %4d %s  %s'):format(row.m, row.n, row.k, row.orders, row.tiles))
  end
  print(
    'Stored. A script uses these after cltorch.setBenchmark(true), or with CLTORCH_BENCHMARK=1.'
  )
  cltorch.setBenchmark(before)
end
