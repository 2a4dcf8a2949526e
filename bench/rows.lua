-- What is measured, beside whom, and the ratio that it should reach.

local sides = require 'bench.sides'

---@class bench.Row
---@field name string
---@field group? string rows of one group share a bar of the chart
---@field peer string
---@field target number our speed over the peer's
---@field work (string|number)[] a function in work/, and its arguments
---@field calls integer in a round, of which the median counts
---@field rounds integer
---@field tolerance number a share of the answer's largest value
---@field whole? boolean a training script, whose launches and memory are printed too
---@field gigaflop? number
---@field variables? string[] for both sides
---@field absence? string|false why it cannot run here

local DEFAULTS = { __index = { calls = 5, rounds = 7, tolerance = 1e-4 } }

local AVX2 =
  { 'OPENBLAS_CORETYPE=Haswell', 'POCL_LLVM_CPU_NAME=haswell', 'POCL_KERNELLIB_NAME=avx2' }

local SMALL_PRODUCTS = { { 50, 512, 128, 'NT' }, { 50, 128, 512, 'NN' }, { 512, 128, 50, 'TN' } }

local function charRnnAbsence()
  local checkout = os.getenv('CHAR_RNN')
  return not (checkout and paths.filep(checkout .. '/train.lua'))
    and 'CHAR_RNN does not name a checkout of char-rnn'
end

-- `scaled(size, n)` is one of n sizes whose product gives the row's arithmetic.
local function addPrograms(add, scaled)
  local batch = scaled(50)
  add('char-rnn iteration', 'Torch7', 2, { 'char_rnn', batch }, {
    whole = true,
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
  add('ResNet-18 inference', 'PyTorch', 0.8, { 'resnet', scaled(8) }, { calls = 3, rounds = 5 })
end

local function addProducts(add, scaled)
  local function product(name, peer, target, sizes, order, repeats, row)
    local m, n, k = scaled(sizes[1], 3), scaled(sizes[2], 3), scaled(sizes[3], 3)
    row.gigaflop = 2e-9 * m * n * k * repeats
    add(name, peer, target, { 'mm', m, n, k, order, repeats }, row)
  end
  local function squares(peer, target, effort)
    for _, n in ipairs { 512, 1000, 1024, 2048 } do
      for _, order in ipairs { 'NN', 'NT', 'TN', 'TT' } do
        local row = effort(n)
        row.group = 'mm, 512 to 2048'
        product(('mm %d %s'):format(n, order), peer, target, { n, n, n }, order, 1, row)
      end
    end
  end

  squares('OpenBLAS', 0.9, function(n)
    return { calls = n > 1024 and 3 or n > 512 and 5 or 21, rounds = 11 }
  end)
  product('mm 1024 NN, AVX2', 'OpenBLAS', 0.8, { 1024, 1024, 1024 }, 'NN', 1, {
    variables = AVX2,
    absence = not sides.hasAvx512 and 'without AVX-512 it is the same as mm 1024 NN',
  })
  for _, small in ipairs(SMALL_PRODUCTS) do
    local name = ('mm %dx%dx%d %s'):format(unpack(small))
    product(name, 'OpenBLAS', 0.8, small, small[4], 200, { group = "char-rnn's three products" })
  end
  squares('CLBlast', 5, function(n)
    return { calls = n > 512 and 1 or 7, rounds = n > 1024 and 2 or 3 }
  end)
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
