-- `mm` beside OpenBLAS. Both sides' operands are written before each call, so that nothing packed
-- for an earlier call can be used again.

local ffi = require 'ffi'

local measure = ...

ffi.cdef [[
  void cblas_sgemm(int order, int transposeA, int transposeB, int m, int n, int k, float alpha,
                   const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc);
  const char *openblas_get_corename(void);
  int openblas_get_num_threads(void);
]]

local ROW_MAJOR, TRANSPOSE = 101, { N = 111, T = 112 }
local LIBRARIES =
  { 'libopenblas.so.0', 'openblas', '/opt/homebrew/opt/openblas/lib/libopenblas.dylib' }

-- {size, the order of each operand}
local PRODUCTS =
  { { 1024, 'NN' }, { 1024, 'NT' }, { 1024, 'TN' }, { 1024, 'TT' }, { 512, 'NN' }, { 2048, 'NN' } }

local function openBlas()
  for _, name in ipairs(LIBRARIES) do
    local found, library = pcall(ffi.load, name)
    if found then return library end
  end
end

local blas = openBlas()
if not blas then return print('Skipped mm: OpenBLAS is not installed.') end
print(
  ('OpenBLAS: %s kernel, %d threads'):format(
    ffi.string(blas.openblas_get_corename()),
    blas.openblas_get_num_threads()
  )
)

local function rewriting(a, b)
  return function()
    a:neg()
    b:neg()
  end
end

for _, product in ipairs(PRODUCTS) do
  local n, first, second = product[1], product[2]:match('(.)(.)')
  local hostA, hostB =
    torch.FloatTensor(n, n):uniform(-1, 1), torch.FloatTensor(n, n):uniform(-1, 1)
  local hostC = torch.FloatTensor(n, n)
  local a, b, c = hostA:cl(), hostB:cl(), hostC:cl()

  local ours = { prepare = rewriting(a, b) }
  function ours.run()
    c:mm(first == 'T' and a:t() or a, second == 'T' and b:t() or b)
  end
  local theirs = { prepare = rewriting(hostA, hostB) }
  function theirs.run()
    local x, y, z = hostA:data(), hostB:data(), hostC:data()
    blas.cblas_sgemm(
      ROW_MAJOR,
      TRANSPOSE[first],
      TRANSPOSE[second],
      n,
      n,
      n,
      1,
      x,
      n,
      y,
      n,
      0,
      z,
      n
    )
  end

  local name = ('mm %dx%d %s'):format(n, n, product[2])
  local calls = n > 1024 and 3 or 9
  measure.compare(
    { name = name, peer = 'OpenBLAS', calls = calls, gigaflop = 2e-9 * n ^ 3 },
    ours,
    theirs
  )
  assert((c:float() - hostC):abs():max() < 1e-3, name .. ': the two answers differ')
end
