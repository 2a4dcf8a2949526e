-- The host's products and convolutions, with each set of vector instructions.

local test, check = ...

for _, level in ipairs({ 'avx512', 'avx2', 'baseline' }) do
  for _, kind in ipairs({ 'products', 'convolutions' }) do
    test(
      ('%s are right, and the same on 1, 2 and 5 threads, up to %s'):format(kind, level),
      function()
        local code = ('dofile(%q).%s()'):format(
          check.root .. '/tests/host/support/products.lua',
          kind
        )
        local output, status = check.script(code, 'CLTORCH_SIMD=' .. level)
        assert(status == 0, output)
        check.matches(output, 'checked %d+')
      end
    )
  end
end
