-- Which tiles a GPU's products and convolutions get.

local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)
local record = loadfile(check.root .. '/tests/gpu/record.lua')(check)

-- The variants of the tile loop's kernels that the code gets built, with nothing run.
local function variants(device, assignments, code)
  local titles = {}
  check.withFolder(function(folder)
    check.writeFile(folder .. '/work.lua', code .. ' cltorch.synchronize()')
    local kernels, output, status = record.kernels(device, assignments, folder .. '/work.lua')
    assert(status == 0, output)
    for _, kernel in ipairs(kernels) do
      if kernel.name == 'gemm' or kernel.name == 'contract' then
        table.insert(titles, kernel.title)
      end
    end
  end)
  table.sort(titles)
  return table.concat(titles, '\n')
end

local function product(m, n, k)
  return ('torch.mm(torch.ClTensor(%d, %d), torch.ClTensor(%d, %d))'):format(m, k, k, n)
end

local CONVOLUTION = [[
  require 'clnn'
  nn.SpatialConvolution(8, 128, 1, 1):cl():forward(torch.ClTensor(4, 8, 64, 64))]]

test("Intel's 96 execution units count as 12 compute units", function()
  check.matches(variants('intel', '', product(384, 512, 64)), ' ITEMS_M=16 ')
  check.matches(variants('intel', '', product(256, 512, 64)), ' ITEMS_M=8 ')
end)

test('a tile that does not build has a smaller one behind it', function()
  for _, code in ipairs { product(2048, 2048, 64), CONVOLUTION } do
    check.matches(variants('nvidia', '', code), '^[^\n]* RM=8 [^\n]*$')
    check.matches(variants('nvidia', "FAKE_REJECT='#define RM 8'", code), ' ITEMS_M=16 .* RM=4 ')
    check.matches(variants('nvidia', "FAKE_REJECT='#define ITEMS_M 16'", code), ' ITEMS_M=8 ')
  end
end)

test('a tile that the driver will not launch loses no result', function()
  check.withFolder(function(folder)
    local refusing = "FAKE_DEVICE=nvidia FAKE_REFUSE='#define ITEMS_M 16' CLTORCH_CACHE_DIR="
    fake.succeeds(
      refusing .. check.quote(folder),
      [[
        local a, b = torch.FloatTensor(640, 8):random(9), torch.FloatTensor(8, 640):random(9)
        local out = torch.FloatTensor(640, 640):fill(1):cl()
        assert(out:addmm(2, out, 1, a:cl(), b:cl()):float():equal(a * b + 2))
      ]]
    )
  end)
end)

test("NVIDIA's own way with padding gives exact results", function()
  fake.succeeds(
    'FAKE_DEVICE=nvidia',
    [[
      require 'clnn'
      local host = nn.SpatialConvolution(5, 20, 3, 3, 2, 2, 2, 1):noBias():float()
      host.weight:random(5)
      local input = torch.FloatTensor(2, 5, 9, 8):random(5)
      -- The cells of padding would lie in these neighbours.
      local around = torch.ClTensor(4, 5, 9, 8):fill(0 / 0)
      local output = host:clone():cl():forward(around:narrow(1, 2, 2):copy(input))
      assert(output:float():equal(host:forward(input)))
    ]]
  )
end)

test('when no tile builds, the error is that of the first', function()
  local code = ('print(pcall(function() %s end))'):format(product(2048, 2048, 64))
  local output = fake.succeeds("FAKE_DEVICE=amd FAKE_DRY=1 FAKE_REJECT='#define TK'", code)
  check.matches(output, '^false\t.*gemm.* does not build')
end)

test("a search's winner serves larger results only if its own filled the GPU", function()
  local function searched(code)
    local show = [[
      for _, row in ipairs(cltorch.getTuning()) do io.write(row.m, ' ', row.n, ' ', row.k) end]]
    local output
    check.withFolder(function(folder)
      local assignments = 'FAKE_DEVICE=nvidia FAKE_DRY=1 CLTORCH_BENCHMARK=1 CLTORCH_CACHE_DIR='
      output = fake.succeeds(assignments .. check.quote(folder), code .. show)
    end)
    return output
  end
  check.equal(searched(product(5000, 5000, 64)), '2048 2048 64')
  check.equal(searched(product(9000, 32, 64)), '')
end)

test("offsets count cells where a factor's bytes pass 32 bits", function()
  local code = 'torch.mm(torch.ClTensor(%d, 1024)[{ {}, { 1, 8 } }], torch.ClTensor(8, 8))'
  check.matches(variants('amd', '', code:format(2 ^ 20 + 1)), ' IS_HUGE')
  assert(not variants('amd', '', code:format(2 ^ 20)):find('IS_HUGE'))
end)
