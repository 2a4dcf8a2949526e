-- Reads Caffe's messages, in which every field that is present is a list of values.

local message = {}

---The value of a field that is not repeated. Protocol Buffers let the last one win.
---@param fields table
---@param name string
---@param default? any
function message.get(fields, name, default)
  local values = fields[name]
  return values and values[#values] or default
end

-- The old format numbers its layers' types, from 1.
local V1_TYPES = {}
for name in
  ([[
  Accuracy BNLL Concat Convolution Data Dropout EuclideanLoss Flatten HDF5Data HDF5Output
  Im2col ImageData InfogainLoss InnerProduct LRN MultinomialLogisticLoss Pooling ReLU Sigmoid
  Softmax SoftmaxWithLoss Split TanH WindowData Eltwise Power SigmoidCrossEntropyLoss HingeLoss
  MemoryData ArgMax Threshold DummyData Slice MVN AbsVal Silence ContrastiveLoss Exp Deconvolution
]]):gmatch('%w+')
do
  table.insert(V1_TYPES, name)
end

---@param layer table
---@return string type as the new format spells it
function message.typeOf(layer)
  local kind = message.get(layer, 'type', 0)
  return V1_TYPES[kind] or tostring(kind)
end

---@param blob table
---@return integer[] sizes which are checked against the blob's number of elements
function message.shapeOf(blob)
  local sizes, count = blob.shape and (message.get(blob, 'shape').dim or {}), 1
  if not sizes then
    sizes = {}
    for i, name in ipairs { 'num', 'channels', 'height', 'width' } do
      sizes[i] = message.get(blob, name, 0)
    end
  end
  for _, size in ipairs(sizes) do
    count = count * math.max(size, 0)
  end
  local found = message.get(blob, 'count')
  if count ~= found or count == 0 then
    error(('a blob of size %s has %d elements'):format(table.concat(sizes, 'x'), found), 0)
  end
  return sizes
end

return message
