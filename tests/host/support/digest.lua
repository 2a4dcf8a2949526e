-- Prints a digest of the bits of each result. The sizes are large enough for threads, and odd.

local ffi = require 'ffi'

local function report(name, result)
  if type(result) == 'number' then result = torch.DoubleTensor { result } end
  result = result:contiguous()
  local bytes, hash = ffi.cast('uint8_t *', result:data()), 0
  for i = 0, result:nElement() * result:elementSize() - 1 do
    hash = bit.tobit(hash * 31 + bytes[i])
  end
  print(result:type(), name, hash)
end

for _, Tensor in ipairs { torch.FloatTensor, torch.DoubleTensor } do
  torch.manualSeed(3)
  local a, b = Tensor(301, 517):normal(), Tensor(517, 301):uniform(0.1, 9):t()
  local at = torch.LongTensor(301, 517):random(301)
  report('normal', a)
  for _, name in ipairs { 'exp', 'log', 'log1p', 'tanh', 'sigmoid', 'sin', 'cos', 'sqrt' } do
    report(name, torch[name](b))
  end
  report('cpow', torch.cpow(b, a))
  report('addcmul', torch.addcmul(a, 0.3, a, b))
  for _, name in ipairs { 'sum', 'std', 'max', 'cumsum' } do
    report(name, torch[name](a))
    for dim = 1, 2 do
      report(name .. dim, (torch[name](a, dim)))
      report(name .. dim .. ' transposed', (torch[name](b, dim)))
    end
  end
  report('dot', a:dot(b))
  report('histc', a:histc(20))
  report('maskedSelect', a[b:gt(4)])
  report('gather', a:gather(1, at))
  report('scatter', a:clone():scatter(1, at, b))
  report('indexAdd', a:clone():indexAdd(1, at:select(2, 1), b))
  report('indexCopy', a:clone():indexCopy(1, at:select(2, 2), b:contiguous()))
  report('topk', select(2, a:topk(7, 2)))
end
