-- Torch7's nn package. To add classes, write a file and name it in the list below.

require('cltorch')

nn = {}

-- A file comes after those that hold its parent classes.
local FILES = {
  'module',
  'criterion',
  'container',
  'trainer',
  'layers.sequential',
  'layers.branches',
  'layers.decorators',
  'layers.activations',
  'layers.affine',
  'layers.casts',
  'layers.centres',
  'layers.convert',
  'layers.index_linear',
  'layers.linear',
  'layers.lookup',
  'layers.noise',
  'layers.placement',
  'layers.pointwise',
  'layers.products',
  'layers.reductions',
  'layers.slices',
  'layers.sparse_linear',
  'layers.table_math',
  'layers.table_shapes',
  'layers.views',
  'layers.weight_norm',
  'layers.batch_norm',
  'layers.connection_map',
  'layers.convolutions',
  'layers.local_norm',
  'layers.pooling',
  'layers.resizing',
  'criterions.classes',
  'criterions.composite',
  'criterions.elements',
  'criterions.pairs',
}

nn.utils = require('cltorch.nn.utils')
nn.hessian = require('cltorch.nn.hessian')
nn.Jacobian = require('cltorch.nn.jacobian')
nn.SparseJacobian = require('cltorch.nn.sparse_jacobian')
require('cltorch.nn.THNN')
for _, file in ipairs(FILES) do
  require('cltorch.nn.' .. file)
end

-- In Torch7 each class is a file, which other packages require by name.
for name in pairs(nn) do
  package.loaded['nn.' .. name] = package.loaded['nn.' .. name] or nn[name]
end

return nn
