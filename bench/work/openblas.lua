-- OpenBLAS, through the FFI.

local ffi = require 'ffi'
local libraries = require 'bench.libraries'
local operands = require 'bench.work.operands'

ffi.cdef [[
  void cblas_sgemm(int order, int transposeA, int transposeB, int m, int n, int k, float alpha,
                   const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc);
  void cblas_saxpy(int n, float alpha, const float *x, int x_step, float *y, int y_step);
  const char *openblas_get_corename(void);
]]

local blas = assert(libraries.load('OpenBLAS'))

local openblas = {}

function openblas.mm(side, m, n, k, order, repeats)
  side.facts.kernel = ffi.string(blas.openblas_get_corename())
  local a, b = operands.factors(m, n, k, order)
  local c = a.new(m, n)
  local layout, first, second = operands.ROW_MAJOR, operands.transposes(order)
  return operands.work(c, function()
    local x, y, z, lda, ldb = a:data(), b:data(), c:data(), a:size(2), b:size(2)
    for _ = 1, repeats do
      blas.cblas_sgemm(layout, first, second, m, n, k, 1, x, lda, y, ldb, 0, z, n)
    end
  end, operands.rewriting(a, b))
end

function openblas.add(_, count)
  local x, y = operands.random(count), operands.random(count)
  return operands.work(y, function()
    blas.cblas_saxpy(count, 0.5, x:data(), 1, y:data(), 1)
  end)
end

return openblas
