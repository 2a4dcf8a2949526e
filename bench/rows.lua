-- What is measured, beside whom, and the ratio that it should reach.

local sides = require 'bench.sides'

---@class bench.Row
---@field name string
---@field group? string rows of one group share a bar of the chart
---@field side 'cltorch'|'host' whether ours runs on the device or on the host
---@field peer string
---@field target number our speed over the peer's
---@field work (string|number)[] a function in work/, and its arguments
---@field calls integer in a round, of which the median counts
---@field rounds integer
---@field tolerance number a share of the answer's largest value
---@field whole? boolean a network, whose launches and memory are printed too
---@field gigaflop? number
---@field variables? string[] for both sides
---@field absence? string|false why it cannot run here

local DEFAULTS = { __index = { side = 'cltorch', calls = 5, rounds = 7, tolerance = 1e-4 } }

local AVX2 = {
  'OPENBLAS_CORETYPE=Haswell',
  'POCL_LLVM_CPU_NAME=haswell',
  'POCL_KERNELLIB_NAME=avx2',
  'CLTORCH_SIMD=avx2',
}

local SMALL_PRODUCTS = { { 50, 512, 128, 'NT' }, { 50, 128, 512, 'NN' }, { 512, 128, 50, 'TN' } }

local function charRnnAbsence()
  local checkout = os.getenv('CHAR_RNN')
  return not (checkout and paths.filep(checkout .. '/train.lua'))
    and 'CHAR_RNN does not name a checkout of char-rnn'
end

-- `scaled(size, n)` is one of n sizes whose product gives the row's arithmetic.
local function addPrograms(add, scaled)
  local batch = scaled(50)
  add('char-rnn iteration', 'Torch7', 3, { 'char_rnn', batch }, {
    whole = true,
    tolerance = 1e-3,
    absence = charRnnAbsence(),
  })
  add('char-rnn on the host', 'Torch7', 1.5, { 'char_rnn', batch }, {
    side = 'host',
    tolerance = 1e-3,
    absence = charRnnAbsence(),
  })
  add('char_lstm iteration', 'PyTorch', 1, { 'char_lstm', batch }, {
    whole = true,
    calls = 11,
    tolerance = 2e-3,
  })
  add('3x3 convolution, both ways', 'Torch7', 1.5, { 'convolution', scaled(8), 128, 56 }, {
    calls = 3,
    rounds = 5,
  })
  add('ResNet-18 inference', 'PyTorch', 1, { 'resnet', scaled(8) }, { calls = 3, rounds = 5 })
  local function network(name, work)
    add(name, 'Torch7', 2, work, { whole = true, calls = 1, rounds = 5, tolerance = 1e-2 })
  end
  network('ResNet-18 training', { 'resnet_step', scaled(8) })
  network('VGG, gradient of the image', { 'vgg', scaled(128, 2) })
end

local function addProducts(add, scaled)
  local function product(name, peer, target, sizes, order, repeats, row)
    local m, n, k = scaled(sizes[1], 3), scaled(sizes[2], 3), scaled(sizes[3], 3)
    row.gigaflop = 2e-9 * m * n * k * repeats
    add(name, peer, target, { 'mm', m, n, k, order, repeats }, row)
  end
  local function square(n, order, side, variables)
    local suffix = (side == 'host' and ', host' or '') .. (variables and ', AVX2' or '')
    product(('mm %d %s%s'):format(n, order, suffix), 'OpenBLAS', 0.95, { n, n, n }, order, 1, {
      side = side,
      group = 'mm, 512 to 2048' .. suffix,
      calls = n > 1024 and 3 or n > 640 and 5 or 21,
      variables = variables,
      absence = variables and not sides.hasAvx512 and 'without AVX-512 they repeat other rows',
    })
  end

  for _, side in ipairs { 'cltorch', 'host' } do
    for _, n in ipairs { 512, 640, 1024, 2048 } do
      for _, order in ipairs { 'NN', 'NT', 'TN', 'TT' } do
        square(n, order, side)
      end
      square(n, 'NN', side, AVX2)
    end
  end
  for _, small in ipairs(SMALL_PRODUCTS) do
    local name = ('mm %dx%dx%d %s'):format(unpack(small))
    product(name, 'OpenBLAS', 0.8, small, small[4], 200, { group = "char-rnn's three products" })
  end
  for _, order in ipairs { 'NN', 'NT', 'TN', 'TT' } do
    local row = { group = 'mm 1024', calls = 1, rounds = 3 }
    product('mm 1024 ' .. order, 'CLBlast', 5, { 1024, 1024, 1024 }, order, 1, row)
  end
end

local function addVectors(add, scaled)
  local count = scaled(2 ^ 24)
  add('add 16M', 'OpenBLAS', 0.9, { 'add', count }, { calls = 9, rounds = 15 })
  for dim = 0, 2 do
    local name = 'sum 4096x4096' .. (dim > 0 and ', dimension ' .. dim or '')
    local row = { calls = 3, rounds = 5, group = 'sum 4096x4096' }
    add(name, 'Torch7', 2, { 'sum', scaled(4096, 2), dim }, row)
  end
  add('chain of 8 ops, 16M', 'Torch7', 4, { 'chain', count }, { calls = 3 })
  add('sort 4M', 'Torch7', 2, { 'sort', scaled(2 ^ 22) }, { calls = 1, rounds = 5, tolerance = 0 })
end

---@param scale number multiplies each row's arithmetic
---@return bench.Row[]
return function(scale)
  local rows = {}
  local function add(name, peer, target, work, row)
    row.name, row.peer, row.target, row.work = name, peer, target, work
    rows[#rows + 1] = setmetatable(row, DEFAULTS)
  end
  local function scaled(size, dimensions)
    return math.max(1, math.floor(size * scale ^ (1 / (dimensions or 1)) + 0.5))
  end
  addPrograms(add, scaled)
  addProducts(add, scaled)
  addVectors(add, scaled)
  return rows
end
