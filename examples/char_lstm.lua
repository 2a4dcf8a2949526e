-- Trains an LSTM on OpenCL to predict the next byte of a text, then writes some text of its own.
--
--   clth examples/char_lstm.lua -text book.txt -seconds 60
--   clth examples/char_lstm.lua -text book.txt -seconds 60 -resume

require('clnn')
require('optim')

local FORMAT = 'char_lstm 1'
local DEFAULT_ITERATIONS = 2000
local VALIDATION_SHARE = 0.05
local MAX_VALIDATION_BATCHES = 20
local GRADIENT_LIMIT = 5

local function quit(format, ...)
  io.stderr:write('char_lstm: ', format:format(...), '\n')
  os.exit(1)
end

local function say(format, ...)
  io.stdout:write(format:format(...), '\n')
  io.stdout:flush()
end

-- Options ---------------------------------------------------------------------------------------

-- A `kept` option belongs to the model: a resumed run takes it from the checkpoint.
local OPTIONS = {
  { 'text', '', 'the file to learn from' },
  { 'iterations', 0, 'stop at this iteration; 2000 if there is no -seconds either', least = 0 },
  { 'seconds', 0, 'stop after this much training', least = 0, real = true },
  { 'checkpoint', 'char_lstm.t7', 'where to save' },
  { 'resume', false, 'go on from the checkpoint' },
  { 'validate_every', 500, 'iterations between validations, each of which saves', least = 1 },
  { 'sample', 500, 'bytes to write at the end', least = 0 },
  { 'prime', '', 'text for the sample to start with' },
  { 'temperature', 0.7, 'lower makes the sample more cautious', least = 0.01, real = true },
  { 'device', 1, 'the OpenCL device', least = 1 },
  { 'size', 128, 'units in each layer', least = 1, kept = true },
  { 'layers', 2, 'LSTM layers', least = 1, kept = true },
  { 'batch', 50, 'sequences in a batch', least = 1, kept = true },
  { 'length', 50, 'bytes in a sequence', least = 1, kept = true },
  {
    'dropout',
    0,
    'the share of each layer to drop',
    least = 0,
    below = 1,
    real = true,
    kept = true,
  },
  { 'rate', 0.006, 'the learning rate of Adam', least = 0, real = true, kept = true },
  { 'seed', 123, 'for the random numbers', least = 0, below = 2 ^ 31, kept = true },
}

local function parseOptions()
  local cmd = torch.CmdLine()
  cmd:text('Trains a character LSTM on any file.')
  for _, row in ipairs(OPTIONS) do
    cmd:option('-' .. row[1], row[2], row[3])
  end
  local options = cmd:parse(arg)
  for _, row in ipairs(OPTIONS) do
    local value, least, below = options[row[1]], row.least, row.below or math.huge
    if least and not (value >= least and value < below and (row.real or value % 1 == 0)) then
      quit(
        '-%s must be a %s of at least %g%s, not %g',
        row[1],
        row.real and 'number' or 'whole number',
        least,
        row.below and (' and below %d'):format(below) or '',
        value
      )
    end
  end
  if options.text == '' then quit('name the file to learn from with -text FILE') end
  if options.iterations == 0 and options.seconds == 0 then
    options.iterations = DEFAULT_ITERATIONS
  end
  return options
end

-- Text ------------------------------------------------------------------------------------------

local function readText(path, sequenceLength)
  local file, problem = io.open(path, 'rb')
  if not file then quit('cannot read %s', problem) end
  local text, reason = file:read('*a')
  file:close()
  if not text then quit('cannot read %s: %s', path, reason) end
  if #text == 0 then quit('%s is empty', path) end
  local least = 2 * (sequenceLength + 1)
  if #text < least then
    quit('%s is too short: it has %d bytes, and training needs at least %d', path, #text, least)
  end
  return text
end

local function alphabetOf(text)
  local seen, alphabet = {}, {}
  for i = 1, #text do
    seen[text:byte(i)] = true
  end
  for byte = 0, 255 do
    if seen[byte] then alphabet[#alphabet + 1] = string.char(byte) end
  end
  return table.concat(alphabet)
end

-- Maps bytes to their places in the alphabet, which must have all of the bytes in `needed`.
local function numbering(alphabet, needed, what)
  local ids = {}
  for id = 1, #alphabet do
    ids[alphabet:byte(id)] = id
  end
  for i = 1, #needed do
    local byte = needed:byte(i)
    if not ids[byte] then quit("%s has the byte %d, which the model's text did not", what, byte) end
  end
  return ids
end

-- Cuts a text into parallel streams, so that each batch goes on where the one before ended.
-- Returns the number of batches, and a function that gives a batch's inputs and targets.
local function batches(text, ids, options)
  local length = options.length
  local streams = math.min(options.batch, math.floor((#text - 1) / length))
  local streamLength = math.floor((#text - 1) / streams)
  local host, device = torch.FloatTensor(length + 1, streams), torch.ClTensor(length + 1, streams)
  local inputs, targets = device:narrow(1, 1, length), device:narrow(1, 2, length):view(-1)
  return math.floor(streamLength / length),
    function(number)
      local cells = host:data()
      for stream = 0, streams - 1 do
        local start = stream * streamLength + (number - 1) * length + 1
        for t = 0, length do
          cells[t * streams + stream] = ids[text:byte(start + t)]
        end
      end
      device:copy(host)
      return inputs, targets
    end
end

-- Model -----------------------------------------------------------------------------------------

-- The network takes time x batch ids, and gives a row of log-probabilities for each.
local function newModel(alphabet, options)
  local net, layers = nn.Sequential(), {}
  for i = 1, options.layers do
    layers[i] = clnn.LSTM(i == 1 and #alphabet or options.size, options.size)
    layers[i].rememberState = true
    net:add(layers[i])
    if options.dropout > 0 then net:add(nn.Dropout(options.dropout)) end
  end
  -- A one-hot input picks a single row of weights. Rows as small as the others would leave the
  -- first hundred iterations blind to the text.
  layers[1].weight:narrow(1, 1, #alphabet):normal(0, 1)
  net:add(nn.View(-1, options.size)):add(nn.Linear(options.size, #alphabet)):add(nn.LogSoftMax())
  local parameters, gradients = net:cl():getParameters()
  return {
    alphabet = alphabet,
    net = net,
    layers = layers,
    criterion = nn.ClassNLLCriterion():cl(),
    parameters = parameters,
    gradients = gradients,
    adam = {},
    iteration = 0,
  }
end

-- Gives the layers another memory of the text so far, or none. Returns the one they had.
local function swapMemory(model, memory)
  local old = {}
  for i, layer in ipairs(model.layers) do
    old[i] = { layer.hidden, layer.cell }
    layer.hidden, layer.cell = unpack(memory and memory[i] or {})
  end
  return old
end

local function evaluating(model, job)
  local memory = swapMemory(model, nil)
  model.net:evaluate()
  local result = job()
  model.net:training()
  swapMemory(model, memory)
  return result
end

local function trainStep(model, options, inputs, targets)
  local net, criterion = model.net, model.criterion
  local function objective()
    model.gradients:zero()
    local loss = criterion:forward(net:forward(inputs), targets)
    net:backward(inputs, criterion:backward(net.output, targets))
    return loss, model.gradients:clamp(-GRADIENT_LIMIT, GRADIENT_LIMIT)
  end
  local _, losses =
    optim.adam(objective, model.parameters, { learningRate = options.rate }, model.adam)
  return losses[1]
end

local function validationLoss(model, count, batch)
  count = math.min(count, MAX_VALIDATION_BATCHES)
  return evaluating(model, function()
    local total = 0
    for number = 1, count do
      local inputs, targets = batch(number)
      total = total + model.criterion:forward(model.net:forward(inputs), targets)
    end
    return total / count
  end)
end

local function sample(model, ids, options)
  local input, alphabet = torch.ClTensor(1, 1), model.alphabet
  local function predict(byte)
    return model.net:forward(input:fill(ids[byte]))
  end
  return evaluating(model, function()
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

-- Checkpoints -----------------------------------------------------------------------------------

local function converted(value, method)
  if torch.isTensor(value) then return value[method](value) end
  if type(value) ~= 'table' then return value end
  local copy = {}
  for key, item in pairs(value) do
    copy[key] = converted(item, method)
  end
  return copy
end

local function partialPath(options)
  return options.checkpoint .. '.partial'
end

local function checkWritable(options)
  local file, problem = io.open(partialPath(options), 'wb')
  if not file then quit('cannot write the checkpoint: %s', problem) end
  file:close()
  os.remove(partialPath(options))
end

-- The old checkpoint stays whole until the new one is.
local function save(model, options)
  local memory = swapMemory(model, nil)
  swapMemory(model, memory)
  torch.save(
    partialPath(options),
    converted({
      format = FORMAT,
      options = options,
      alphabet = model.alphabet,
      iteration = model.iteration,
      parameters = model.parameters,
      adam = model.adam,
      memory = memory,
    }, 'float')
  )
  local renamed, problem = os.rename(partialPath(options), options.checkpoint)
  if not renamed then quit('cannot save the checkpoint: %s', problem) end
end

local function readCheckpoint(options)
  local ok, saved = pcall(torch.load, options.checkpoint)
  if not ok then quit('cannot resume from %s: %s', options.checkpoint, saved) end
  if type(saved) ~= 'table' or saved.format ~= FORMAT then
    quit('cannot resume from %s: this program did not save it', options.checkpoint)
  end
  for _, row in ipairs(OPTIONS) do
    if row.kept then options[row[1]] = saved.options[row[1]] end
  end
  return saved
end

local function restore(model, saved, streams)
  model.parameters:copy(saved.parameters)
  model.adam, model.iteration = converted(saved.adam, 'cl'), saved.iteration
  -- Another text may make another number of streams.
  local hidden = saved.memory[1][1]
  if hidden and hidden:size(1) == streams then swapMemory(model, converted(saved.memory, 'cl')) end
end

-- Training --------------------------------------------------------------------------------------

-- Returns a function to call after each iteration, which prints a line every few seconds.
local function progress(options, clock)
  local loss, steps, bytes, since, interval = 0, 0, 0, clock:time().real, 0
  return function(iteration, stepLoss, stepBytes, last)
    loss, steps, bytes = loss + stepLoss, steps + 1, bytes + stepBytes
    local now = clock:time().real
    if now - since < interval and not last then return end
    local left = options.seconds > 0 and options.seconds - now or math.huge
    if options.iterations > 0 then
      left = math.min(left, (options.iterations - iteration) * (now - since) / steps)
    end
    left = math.ceil(math.max(left, 0))
    say(
      'iteration %6d   loss %.4f   %7.0f characters/s   %d:%02d left',
      iteration,
      loss / steps,
      bytes / (now - since),
      math.floor(left / 60),
      left % 60
    )
    loss, steps, bytes, since, interval = 0, 0, 0, now, 3
  end
end

local function train(model, options, count, batch, validate)
  local clock = torch.Timer()
  local report = progress(options, clock)
  local last = options.iterations > 0 and model.iteration >= options.iterations
  while not last do
    local number = model.iteration % count + 1
    if number == 1 then swapMemory(model, nil) end
    model.iteration = model.iteration + 1
    -- Dropout depends on the iteration alone, so a resumed run repeats an unbroken one.
    torch.manualSeed(options.seed + model.iteration)
    local inputs, targets = batch(number)
    local loss = trainStep(model, options, inputs, targets)
    if loss ~= loss or loss == math.huge then
      quit('the loss is %g at iteration %d: try a lower -rate', loss, model.iteration)
    end

    last = model.iteration == options.iterations
      or (options.seconds > 0 and clock:time().real >= options.seconds)
    report(model.iteration, loss, targets:nElement(), last)
    if last or model.iteration % options.validate_every == 0 then
      validate()
      save(model, options)
    end
    if last then say('saved %s; add -resume to go on from it', options.checkpoint) end
  end
end

local function main()
  local options = parseOptions()
  local saved = options.resume and readCheckpoint(options)
  local text = readText(options.text, options.length)
  local present = alphabetOf(text)
  local alphabet = saved and saved.alphabet or present
  local ids = numbering(alphabet, present, options.text)
  numbering(alphabet, options.prime, '-prime')
  checkWritable(options)
  local usable, problem = pcall(cltorch.setDevice, options.device)
  if not usable then quit('%s', problem) end

  local held = math.max(math.floor(#text * VALIDATION_SHARE), options.length + 1)
  local count, batch = batches(text:sub(1, -held - 1), ids, options)
  local heldCount, heldBatch = batches(text:sub(-held), ids, options)
  torch.manualSeed(options.seed)
  local model = newModel(alphabet, options)
  say(
    '%s: %d bytes of %d kinds; the model has %d parameters',
    options.text,
    #text,
    #present,
    model.parameters:nElement()
  )
  if saved then
    restore(model, saved, batch(1):size(2))
    say('resumed %s at iteration %d', options.checkpoint, model.iteration)
  end

  local function validate()
    say(
      'validation loss %.4f at iteration %d',
      validationLoss(model, heldCount, heldBatch),
      model.iteration
    )
  end
  validate()
  train(model, options, count, batch, validate)
  if options.sample > 0 then
    torch.manualSeed(options.seed)
    say('\nsample:\n%s', sample(model, ids, options))
  end
end

main()
