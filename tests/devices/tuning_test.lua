local test, check = ...

local PRODUCT = [[
  local a, b = torch.rand(40, 50), torch.rand(50, 60)
  assert((torch.mm(a:cl(), b:cl()):double() - a * b):abs():max() < 1e-4)
  local row = cltorch.getTuning()[1]
  io.write(row and table.concat({ row.m, row.n, row.k, row.orders, row.tiles }, ' ') or 'none')
  io.write(', launches ', cltorch.getStats().launches)
]]

test('nothing is timed unless asked for, or when runs must be identical', function()
  check.equal(check.script(PRODUCT), 'none, launches 1')
  check.equal(
    check.script('cltorch.setDeterministic(true)' .. PRODUCT, 'CLTORCH_BENCHMARK=1'),
    'none, launches 1'
  )
end)

test('a search gives right answers, and its winner is stored', function()
  check.withFolder(function(folder)
    local cache = 'CLTORCH_CACHE_DIR=' .. check.quote(folder)
    local output = check.script('cltorch.setBenchmark(true)' .. PRODUCT, cache)
    local winner, launches = output:match('^(64 64 64 NN %u.*), launches (%d+)$')
    assert(winner and tonumber(launches) > 10, output)
    check.equal(check.script(PRODUCT, cache .. ' CLTORCH_BENCHMARK=1'), winner .. ', launches 1')
    check.equal(check.script(PRODUCT, cache), 'none, launches 1')
  end)
end)

test('a search rejects the fastest candidates when their answers are wrong', function()
  local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)
  check.withFolder(function(folder)
    local broken = "CLTORCH_KERNELS=gpu FAKE_SKIP='#define RM 8' CLTORCH_CACHE_DIR="
    local output =
      fake.succeeds(broken .. check.quote(folder), 'cltorch.setBenchmark(1)' .. PRODUCT)
    check.matches(output, '^64 64 64 NN .* RM=4 ')
  end)
end)

test('tiles can be forced by name, and every listed one gives right answers', function()
  local listing, status = check.script('torch.ClTensor(1)', 'CLTORCH_GEMM_TILES=large')
  check.equal(status, 1)
  check.matches(listing, "CLTORCH_GEMM_TILES is 'large', expected one of:\n  %u")
  for tiles in listing:gmatch('\n  (%u[%u%d_= ]+)') do
    check.equal(
      check.script(PRODUCT, ("CLTORCH_GEMM_TILES='%s'"):format(tiles)),
      'none, launches 1'
    )
  end
end)
