-- Torch7's image package. docs/image.md lists the functions.

require 'cltorch'
require 'dok'
require 'sys'
require 'xlua'

image = {}

local TOPICS = { 'color', 'display', 'drawing', 'files', 'filters', 'frames', 'samples', 'warps' }

for _, topic in ipairs(TOPICS) do
  for name, fn in pairs(require('cltorch.image.' .. topic)) do
    image[name] = fn
  end
end

return image
