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

---Holds the constructor of cudnn.RNN, once that is defined.
local base = {}

local function skipsInput(layer)
  return layer.inputMode == 'CUDNN_SKIP_INPUT'
end

local function complete(layer)
  layer.dropout, layer.numDirections = layer.dropout or 0, layer.numDirections or 1
  for _, field in ipairs(LIBRARY_FIELDS) do
    layer[field] = nil
  end
end

local function defineBase()
  if base.RNN then return end
  require 'clnn.recurrent.stack'
  local RNN, Stack = torch.class('cudnn.RNN', 'clnn.RecurrentStack', base)
  RNN.linearLayers = { CUDNN_LSTM = 8, CUDNN_GRU = 6, CUDNN_RNN_RELU = 2, CUDNN_RNN_TANH = 2 }

  function RNN:__init(...)
    Stack.__init(self, ...)
    self.bidirectional = self.numDirections == 2 and 'CUDNN_BIDIRECTIONAL' or 'CUDNN_UNIDIRECTIONAL'
    self.datatype, self.inputMode = 'CUDNN_DATA_FLOAT', 'CUDNN_LINEAR_INPUT'
    self.seqLength, self.miniBatch, self.seed, self.sync = 1, 1, 0x01234567, true
    self:cl()
  end

  function RNN:read(...)
    Stack.read(self, ...)
    complete(self)
  end

  for name, method in pairs(require 'clnn.recurrent.skip_input') do
    RNN[name] = function(self, ...)
      return (skipsInput(self) and method or Stack[name])(self, ...)
    end
  end
end

local function upgrade(layer)
  complete(layer)
  if not skipsInput(layer) then return end
  defineBase()
  torch.setmetatable(layer, 'cudnn.RNN')
end

aliases['cudnn.RNN'] = { class = 'clnn.RecurrentStack', upgrade = upgrade }
for name in pairs(CLASSES) do
  aliases['cudnn.' .. name] = aliases['cudnn.RNN']
end

local recurrent = {}

---Defines the classes in the global `cudnn`. Like the library's, they start on the device.
function recurrent.define()
  defineBase()
  cudnn.RNN = base.RNN
  for name, settings in pairs(CLASSES) do
    local Class, RNN = torch.class('cudnn.' .. name, 'cudnn.RNN')
    function Class:__init(...)
      self.mode, self.numDirections = unpack(settings)
      RNN.__init(self, ...)
    end
  end
end

return recurrent
