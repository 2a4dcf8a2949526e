-- Tensor operations on the type under test. The cases live in tensor/.

local root = debug.getinfo(1, 'S').source:match('^@(.*[/\\])') or './'
local assemble = dofile(root .. 'support/assemble.lua')
local operands = dofile(root .. 'support/operands.lua')
local forms = assert(loadfile(root .. 'support/forms.lua'))(operands)

return assemble(root .. 'tensor/', {
  'elementwise',
  'reduce',
  'order',
  'blas',
  'index',
  'subscript',
  'view',
  'build',
  'convert',
  'random',
  'error',
  'program',
}, { operands = operands, forms = forms })
