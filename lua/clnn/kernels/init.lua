-- The layer kernels, under THNN's names and with its argument orders. Each serves host and device
-- tensors. To add kernels, write a file that returns a table of them, and name it below.

local FILES = {
  'activations',
  'classes',
  'index_linear',
  'linear',
  'losses',
  'recurrent',
  'sparse_linear',
  'spatial',
}

local kernels = {}

for _, file in ipairs(FILES) do
  for name, kernel in pairs(require('clnn.kernels.' .. file)) do
    kernels[name] = kernel
  end
end

return setmetatable(kernels, {
  __index = function(_, name)
    local layer = type(name) == 'string' and name:match('^(%u%w*)_%a+$')
    if layer then
      error(('nn.%s is not supported: clnn has no kernel %s'):format(layer, name), 2)
    end
  end,
})
