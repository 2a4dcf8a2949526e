-- Trains an LSTM on OpenCL to predict the next byte of a text, then writes some text of its own.
--
--   clth examples/char_lstm.lua -text book.txt -seconds 60
--   clth examples/char_lstm.lua -text book.txt -seconds 60 -resume
--   mpirun -n 2 clth examples/char_lstm.lua -text book.txt -distributed

require('clnn')
require('optim')

local Model = paths.dofile('char_lstm/model.lua')
local checkpoint = paths.dofile('char_lstm/checkpoint.lua')
local commandLine = paths.dofile('char_lstm/options.lua')
local corpus = paths.dofile('char_lstm/corpus.lua')
local outputs = paths.dofile('support/outputs.lua')
local script = paths.dofile('support/script.lua')

local VALIDATION_SHARE = 0.05
local GRADIENT_LIMIT = 5

local options = commandLine.parse()

-- Without -distributed, each process trains alone even under mpirun.
local function alone()
  local function same(value)
    return value
  end
  return { average = same, allreduce = same, barrier = same, share = same }, 0, 1
end

local mpi, rank, ranks = alone()
if options.distributed then
  mpi = script.attempt(require, 'cltorch.mpi')
  rank, ranks = mpi.rank(), mpi.size()
end
local isLeader = rank == 0
local say = isLeader and script.say or function() end

local function chooseDevices()
  local devices = {}
  local first = options.device > 0 and options.device or script.attempt(cltorch.getDevice)
  for i = options.devices, 1, -1 do
    devices[i] = first + i - 1
    script.attempt(cltorch.setDevice, devices[i])
  end
  return devices
end

-- Returns a function to call after each iteration, which prints a line every few seconds.
local function progress(clock)
  local loss, steps, bytes, since, interval = 0, 0, 0, clock:time().real, 0
  local function exchanging()
    return ranks > 1 and mpi.getStats().seconds or 0
  end
  local exchanged = exchanging()
  return function(iteration, stepLoss, stepBytes, last)
    loss, steps, bytes = loss + stepLoss, steps + 1, bytes + stepBytes
    local now = clock:time().real
    if now - since < interval and not last then return end
    local left = options.seconds > 0 and options.seconds - now or math.huge
    if options.iterations > 0 then
      left = math.min(left, (options.iterations - iteration) * (now - since) / steps)
    end
    left = last and 0 or math.ceil(math.max(left, 0))
    local share = (exchanging() - exchanged) / (now - since)
    say(
      'iteration %6d   loss %.4f   %7.0f characters/s   %d:%02d left%s',
      iteration,
      loss / steps,
      bytes / (now - since),
      math.floor(left / 60),
      left % 60,
      ranks > 1 and ('   %.0f%% in MPI'):format(100 * share) or ''
    )
    loss, steps, bytes, since, interval, exchanged = 0, 0, 0, now, 3, exchanging()
  end
end

local function step(model, batches)
  local number = model.iteration % batches.count + 1
  if number == 1 then model:swapMemory(nil) end
  model.iteration = model.iteration + 1
  -- Dropout depends on the iteration and rank alone, so a resumed run repeats an unbroken one.
  torch.manualSeed(options.seed + model.iteration * ranks + rank)

  local ofWholeBatch = mpi.average(function()
    return model:lossAndGradients(batches.get(number))
  end, batches.own)
  local function objective()
    local loss, gradients = ofWholeBatch()
    return loss, gradients:clamp(-GRADIENT_LIMIT, GRADIENT_LIMIT)
  end
  local config = { learningRate = options.rate }
  local _, losses = optim[options.optimizer](objective, model.parameters, config, model.state)
  return losses[1]
end

-- Each rank fills its own rows, and leaves zeros in the others.
local function wholeMemory(model, batches)
  local states, memory = torch.FloatTensor(options.layers, 2, batches.streams, options.size), {}
  for depth = 1, options.layers do
    memory[depth] = { states[depth][1]:zero(), states[depth][2]:zero() }
  end
  model:exportMemory(memory, batches)
  mpi.allreduce(states)
  return memory
end

local function train(model, batches, validate)
  mpi.barrier()
  local clock = torch.Timer()
  local report = progress(clock)
  local last = options.iterations > 0 and model.iteration >= options.iterations
  while not last do
    local loss = step(model, batches)
    if loss ~= loss or loss == math.huge then
      script.quit('the loss is %g at iteration %d: try a lower -rate', loss, model.iteration)
    end

    -- The ranks' clocks differ, and all must stop together.
    local late = options.seconds > 0
      and mpi.allreduce(clock:time().real >= options.seconds and 1 or 0) > 0
    last = late or model.iteration == options.iterations
    report(model.iteration, loss, batches.streams * options.length, last)
    if last or model.iteration % options.validate_every == 0 then
      local memory = wholeMemory(model, batches)
      if isLeader then
        validate()
        checkpoint.save(model, memory, options)
      end
    end
    if last then say('saved %s; add -resume to go on from it', options.checkpoint) end
  end
end

-- Only the leader touches files, so the other machines need no copy of them.
local function readFiles()
  local saved = options.resume and checkpoint.read(options)
  if saved then commandLine.restore(options, saved.options) end
  local text, name = corpus.read(options)
  outputs.expectWritable('the checkpoint', options.checkpoint)
  return { saved = saved, text = text, name = name }
end

local function main()
  local files = mpi.share(isLeader and readFiles())
  local saved, text = files.saved, files.text
  if saved then commandLine.restore(options, saved.options) end
  local present = corpus.alphabetOf(text)
  local alphabet = saved and saved.alphabet or present
  local ids = corpus.numbering(alphabet, present, files.name)
  corpus.numbering(alphabet, options.prime, '-prime')
  local devices = chooseDevices()

  local held = math.max(math.floor(#text * VALIDATION_SHARE), options.length + 1)
  local batches = corpus.batches(text:sub(1, -held - 1), ids, options, rank, ranks)
  local heldBatches = corpus.batches(text:sub(-held), ids, options, 0, 1)
  -- One seed gives every rank the same weights.
  torch.manualSeed(options.seed)
  local model = Model.new(alphabet, options, devices)
  local summary = '%s: %d bytes of %d kinds; the model has %d parameters'
  say(summary, files.name, #text, #present, model.parameters:nElement())
  if ranks > 1 then say('%d ranks share each batch of %d sequences', ranks, batches.streams) end
  if saved then
    checkpoint.restore(model, saved, options, batches)
    say('resumed %s at iteration %d', options.checkpoint, model.iteration)
  end

  local function validate()
    say('validation loss %.4f at iteration %d', model:validate(heldBatches), model.iteration)
  end
  if isLeader then validate() end
  train(model, batches, validate)
  if isLeader and options.sample > 0 then
    torch.manualSeed(options.seed)
    say('\nsample:\n%s', model:sample(ids, options))
  end
end

main()
