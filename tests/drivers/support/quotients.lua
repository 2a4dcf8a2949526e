-- Compares quotients and roots with the host's to the bit, and all that jumps with them.

local function expectSame(name, compute, ...)
  local onDevice = {}
  for i, operand in ipairs { ... } do
    onDevice[i] = operand:cl()
  end
  local expected, actual = compute(...):float(), compute(unpack(onDevice)):float()
  local differ = actual:ne(expected):cmul(actual:eq(actual):add(expected:eq(expected)):gt(0))
  assert(not differ:any(), ('%s differs in %d places'):format(name, differ:sum()))
end

torch.manualSeed(1)
local COUNT = 2 ^ 16
-- All mantissas, with exponents that keep every result from being denormal.
local function anything()
  local twos = torch.FloatTensor(COUNT):random(-60, 60)
  local sizes = torch.FloatTensor(COUNT):uniform(1, 2):clshift(twos)
  return sizes:cmul(torch.FloatTensor(COUNT):uniform(-1, 1):sign())
end
local EDGES = torch.FloatTensor { 0, 1, -1, 2 - 2 ^ -23, 1 + 2 ^ -23, 1 / 0, -1 / 0, 0 / 0, 3 }
local edges = EDGES:view(-1, 1):expand(#EDGES:storage(), #EDGES:storage())
local large = torch.FloatTensor { 3.4028234e38, 2 ^ 127, 1.5 * 2 ^ 126 }
local whole = torch.FloatTensor(COUNT):random(1, 4000)
local multiples = torch.FloatTensor(COUNT):random(-4000, 4000):cmul(whole)

for _, pair in ipairs {
  { anything(), anything() },
  { multiples, whole },
  { edges:contiguous(), edges:t():contiguous() },
  { large, large:index(1, torch.LongTensor { 1, 3, 1 }) },
} do
  expectSame('cdiv', torch.cdiv, unpack(pair))
  expectSame('cremainder', torch.cremainder, unpack(pair))
  expectSame('cfmod', torch.cfmod, unpack(pair))
  expectSame('addcdiv', function(a, b)
    return torch.addcdiv(b, a, b)
  end, unpack(pair))
  expectSame('sqrt', torch.sqrt, pair[1])
  expectSame('rsqrt', torch.rsqrt, pair[1])
end
expectSame('cinv', torch.cinv, anything())
expectSame('roots of squares', torch.sqrt, torch.cmul(whole, whole))
expectSame('div and floor', function(x)
  return torch.div(x, 41):floor()
end, whole * 41)
expectSame('remainder', function(x)
  return torch.remainder(x, 41)
end, whole)
expectSame('rshift', function(x)
  return torch.rshift(x, 3):lshift(5)
end, whole)
expectSame('histc', function(x)
  return torch.histc(x, 4100, 0, 4100)
end, whole)
expectSame('mean', function(x)
  return x:mean(2)
end, whole:view(-1, 1):repeatTensor(1, 41))
expectSame('norm', function(x)
  return x:norm(2, 2)
end, torch.cat(whole * 3, whole * 4, 2):div(8):floor():narrow(1, 1, 999):fmod(99))

local halves = torch.ClHalfTensor(2000):copy(whole:narrow(1, 1, 2000):clone():fmod(49):mul(41))
assert(halves:remainder(41):float():eq(0):all(), 'remainders of halves')
local longs = torch.ClLongTensor(COUNT):copy(multiples:cl():cdiv(whole:cl()))
assert(longs:long():equal(multiples:long():cdiv(whole:long())), 'quotients as integers')
