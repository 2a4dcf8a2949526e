-- The network. It takes time x batch ids, and gives a row of log-probabilities for each.

local MAX_VALIDATION_BATCHES = 20

---@class char_lstm.Model
---@field alphabet string
---@field net nn.Module
---@field parameters torch.ClTensor
---@field gradients torch.ClTensor
---@field state table the optimiser's
---@field iteration integer
local Model = {}
Model.__index = Model

local function network(letters, options)
  local net = nn.Sequential()
  for i = 1, options.layers do
    local layer = clnn.LSTM(i == 1 and letters or options.size, options.size)
    layer.rememberState = true
    net:add(layer)
    if options.dropout > 0 then net:add(nn.Dropout(options.dropout)) end
  end
  -- A one-hot input picks a single row of weights. Rows as small as the others would leave the
  -- first hundred iterations blind to the text.
  net:get(1).weight:narrow(1, 1, letters):normal(0, 1)
  local decoder = nn.Sequential():add(nn.Linear(options.size, letters)):add(nn.LogSoftMax())
  return net:add(nn.Bottle(decoder))
end

---@param alphabet string
---@param options table
---@param devices integer[] the first must be current
---@return char_lstm.Model
function Model.new(alphabet, options, devices)
  local body = network(#alphabet, options)
  if #devices > 1 then body = nn.DataParallelTable(2):add(body, devices) end
  local self = setmetatable({ alphabet = alphabet, state = {}, iteration = 0 }, Model)
  self.net = nn.Sequential():add(body):add(nn.View(-1, #alphabet)):cl()
  self.parameters, self.gradients = self.net:getParameters()
  self.criterion = nn.ClassNLLCriterion():cl()

  -- By device, then by depth.
  self.layers = {}
  self.net:apply(function(layer)
    if torch.type(layer) == 'clnn.LSTM' then table.insert(self.layers, layer) end
  end)
  self.depth = options.layers
  return self
end

---Gives the layers another memory of the text so far, or none.
---@param memory? table
---@return table memory the one they had
function Model:swapMemory(memory)
  local old = {}
  for i, layer in ipairs(self.layers) do
    old[i] = { layer.hidden, layer.cell }
    layer.hidden, layer.cell = unpack(memory and memory[i] or {})
  end
  return old
end

-- Calls fn(layer, depth, first, count) with the streams that each layer's device works on.
local function eachShare(self, streams, fn)
  local devices = math.min(#self.layers / self.depth, streams)
  local first = 1
  for device = 1, devices do
    local count = math.ceil((streams - first + 1) / (devices - device + 1))
    for depth = 1, self.depth do
      fn(self.layers[(device - 1) * self.depth + depth], depth, first, count)
    end
    first = first + count
  end
end

---Copies the memory into rows of host tensors.
---@param memory torch.FloatTensor[][] the hidden state and the cells of each layer
---@param batches char_lstm.Batches
function Model:exportMemory(memory, batches)
  eachShare(self, batches.own, function(layer, depth, first, count)
    for i, state in ipairs({ layer.hidden, layer.cell }) do
      memory[depth][i]:narrow(1, batches.first - 1 + first, count):copy(state)
    end
  end)
end

---@param memory torch.FloatTensor[][]
---@param batches char_lstm.Batches
function Model:importMemory(memory, batches)
  eachShare(self, batches.own, function(layer, depth, first, count)
    local function rows(state)
      local own = state:narrow(1, batches.first - 1 + first, count)
      return cltorch.withDevice(layer.weight:getDevice(), function()
        return own:cl()
      end)
    end
    layer.hidden, layer.cell = rows(memory[depth][1]), rows(memory[depth][2])
  end)
end

---@param inputs torch.ClTensor
---@param targets torch.ClTensor
---@return number loss
---@return torch.ClTensor gradients
function Model:lossAndGradients(inputs, targets)
  self.gradients:zero()
  local loss = self.criterion:forward(self.net:forward(inputs), targets)
  self.net:backward(inputs, self.criterion:backward(self.net.output, targets))
  return loss, self.gradients
end

local function evaluating(self, job)
  local memory = self:swapMemory(nil)
  self.net:evaluate()
  local result = job()
  self.net:training()
  self:swapMemory(memory)
  return result
end

---@param batches char_lstm.Batches
---@return number loss
function Model:validate(batches)
  local count = math.min(batches.count, MAX_VALIDATION_BATCHES)
  return evaluating(self, function()
    local total = 0
    for number = 1, count do
      local inputs, targets = batches.get(number)
      total = total + self.criterion:forward(self.net:forward(inputs), targets)
    end
    return total / count
  end)
end

---@param ids table<integer, integer>
---@param options table
---@return string text
function Model:sample(ids, options)
  local input, alphabet = torch.ClTensor(1, 1), self.alphabet
  local function predict(byte)
    return self.net:forward(input:fill(ids[byte]))
  end
  return evaluating(self, function()
    local pieces, scores = { options.prime }, predict(ids[10] and 10 or alphabet:byte(1))
    for i = 1, #options.prime do
      scores = predict(options.prime:byte(i))
    end
    for _ = 1, options.sample do
      local weights = scores:double():view(-1)
      weights:add(-weights:max()):div(options.temperature):exp()
      local byte = alphabet:byte(torch.multinomial(weights, 1, true)[1])
      pieces[#pieces + 1], scores = string.char(byte), predict(byte)
    end
    -- Control bytes could upset the terminal.
    return (table.concat(pieces):gsub('[%z\1-\8\11-\31\127]', '?'))
  end)
end

return Model
