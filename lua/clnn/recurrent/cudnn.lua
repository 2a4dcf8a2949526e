-- cudnn's recurrent classes. Loading this lets .t7 files with them load as clnn.RecurrentStack.

local aliases = require('cltorch.t7.classes').aliases

-- The mode and the number of directions.
local CLASSES = {
  RNNReLU = { 'CUDNN_RNN_RELU', 1 },
  RNNTanh = { 'CUDNN_RNN_TANH', 1 },
  LSTM = { 'CUDNN_LSTM', 1 },
  BLSTM = { 'CUDNN_LSTM', 2 },
  GRU = { 'CUDNN_GRU', 1 },
  BGRU = { 'CUDNN_GRU', 2 },
}

local LIBRARY_FIELDS = { 'reserve', 'workspace', 'dropoutStates', '_input', '_gradOutput' }

local function upgrade(layer)
  if layer.inputMode == 'CUDNN_SKIP_INPUT' then error('CUDNN_SKIP_INPUT is not supported', 0) end
  layer.dropout, layer.numDirections = layer.dropout or 0, layer.numDirections or 1
  for _, field in ipairs(LIBRARY_FIELDS) do
    layer[field] = nil
  end
end

aliases['cudnn.RNN'] = { class = 'clnn.RecurrentStack', upgrade = upgrade }
for name in pairs(CLASSES) do
  aliases['cudnn.' .. name] = aliases['cudnn.RNN']
end

local recurrent = {}

---Defines the classes in the global `cudnn`. Like the library's, they start on the device.
function recurrent.define()
  local RNN, Stack = torch.class('cudnn.RNN', 'clnn.RecurrentStack')

  function RNN:__init(...)
    Stack.__init(self, ...)
    self:cl()
  end

  function RNN:read(...)
    Stack.read(self, ...)
    upgrade(self)
  end

  for name, settings in pairs(CLASSES) do
    local Class = torch.class('cudnn.' .. name, 'cudnn.RNN')
    function Class:__init(...)
      self.mode, self.numDirections = unpack(settings)
      RNN.__init(self, ...)
    end
  end
end

return recurrent
