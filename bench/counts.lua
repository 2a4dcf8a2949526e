-- Compares the GPU family's designs without a GPU, by what Oclgrind counts while it runs them:
--
--   clth bench/counts.lua

local root = paths.dirname(paths.dirname(paths.thisfile()))
package.path = root .. '/?.lua;' .. package.path

local shell = require 'bench.shell'

local M, N, K = 128, 128, 256

local ADDRESS_SPACES = { ['1'] = 'global', ['3'] = 'local' }

local PRODUCT = [[
  local a, b = torch.FloatTensor(%d, %d):fill(1):cl(), torch.FloatTensor(%d, %d):fill(1):cl()
  assert(torch.mm(a, b):float():min() == a:size(2))]]

local CONVOLUTION = [[
  require 'clnn'
  cltorch.setWinograd(false)
  local from, to, taps, pad, side = %d, %d, %d, %d, %d
  local layer = nn.SpatialConvolution(from, to, taps, taps, 1, 1, pad, pad):noBias():cl()
  local width = side + taps - 1 - 2 * pad
  local input = torch.FloatTensor(from, width, width):fill(1):cl()
  local slopes = torch.FloatTensor(to, side, side):fill(1):cl()
  layer:%s(input, slopes)
  cltorch.synchronize()]]

-- The name, planes in and out, taps, padding, the output's side, and the pass.
local CONVOLUTIONS = {
  { '5x5 convolution, 4 to 128 planes', 4, 128, 5, 0, 16, 'updateOutput' },
  { '3x3, padded, 128 to 128 planes', 128, 128, 3, 1, 16, 'updateOutput' },
  { "  its input's gradient", 128, 128, 3, 1, 16, 'updateGradInput' },
  { "  its weights' gradient", 128, 128, 3, 1, 16, 'accGradParameters' },
}

local function simulate(code, tiles)
  local words = { 'env', '-u', 'CLTORCH_DEVICE', 'CLTORCH_KERNELS=gpu' }
  words[#words + 1] = 'CLTORCH_GEMM_TILES=' .. (tiles or '')
  local simulator =
    { 'oclgrind', '--inst-counts', '--local-mem-size', '65536', root .. '/bin/clth', '-e', code }
  return shell.output { 'sh', '-c', shell.line(words) .. ' ' .. shell.line(simulator) .. ' 2>&1' }
end

local function report(name, output, kernel, multiplyAdds)
  -- The last launch, since the first is a trial with nothing to do.
  local counts = (output .. '\n\n'):match(".*for kernel '" .. kernel .. "':\n(.-)\n\n")
    or error(('%s did not run:\n%s'):format(name, output), 0)
  local totals = { instructions = 0, global = 0, ['local'] = 0, private = 0 }
  for count, what in counts:gmatch('(%d+) %- ([^\n]+)') do
    local space, bytes = what:match('^%a+ (%a+) %((%d+) bytes%)')
    -- `vload4` and its kin are calls, whose mangled names hold their width and address space.
    local width, number = what:match('^call _Z%d+v[ls]%a+(%d+).-AS(%d)')
    if width then
      space, bytes = ADDRESS_SPACES[number], 4 * width * count
    end
    if totals[space] then totals[space] = totals[space] + bytes end
    -- A phi only names a value.
    if what ~= 'phi' then totals.instructions = totals.instructions + count end
  end
  local figures = { totals.instructions, totals.global, totals['local'], totals.private }
  for i, total in ipairs(figures) do
    figures[i] = total / multiplyAdds
  end
  print(('%-40s %12.2f %12.3f %12.2f %13.3f'):format(name, unpack(figures)))
end

if not paths.findprogram('oclgrind') then
  error('Oclgrind was not found. To install it, run: sh scripts/setup.sh simulator', 0)
end
print('For each multiply-add. One vector instruction makes four, so 0.25 is the least.\n')
local COLUMNS = { 'design', 'instructions', 'global bytes', 'local bytes', 'private bytes' }
print(('%-40s %12s %12s %12s %13s'):format(unpack(COLUMNS)))
for tiles in simulate('torch.ClTensor(1)', 'list'):gmatch('\n  (ITEMS[^\n]+)') do
  report(tiles, simulate(PRODUCT:format(M, K, K, N), tiles), 'gemm', M * N * K)
end
for _, row in ipairs(CONVOLUTIONS) do
  local name, from, to, taps, _, side = unpack(row)
  local output = simulate(CONVOLUTION:format(unpack(row, 2)))
  report(name, output, 'contract', from * to * (taps * side) ^ 2)
end
