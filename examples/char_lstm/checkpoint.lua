-- Checkpoints. They hold host tensors and the memory of the whole batch, so a run can resume with
-- other devices, or another number of ranks.

local script = paths.dofile('../support/script.lua')

local FORMAT = 'char_lstm 1'

local checkpoint = {}

local function converted(value, method)
  if torch.isTensor(value) then return value[method](value) end
  if type(value) ~= 'table' then return value end
  local copy = {}
  for key, item in pairs(value) do
    copy[key] = converted(item, method)
  end
  return copy
end

---The old checkpoint stays whole until the new one is.
---@param model char_lstm.Model
---@param memory torch.FloatTensor[][]
---@param options table
function checkpoint.save(model, memory, options)
  local contents = {
    format = FORMAT,
    options = options,
    alphabet = model.alphabet,
    iteration = model.iteration,
    parameters = model.parameters,
    [options.optimizer] = model.state,
    memory = memory,
  }
  script.attempt(torch.save, options.checkpoint, converted(contents, 'float'))
end

---@param options table
---@return table saved
function checkpoint.read(options)
  local ok, saved = pcall(torch.load, options.checkpoint)
  if not ok then script.quit('cannot resume from %s: %s', options.checkpoint, saved) end
  if type(saved) ~= 'table' or saved.format ~= FORMAT then
    script.quit('cannot resume from %s: this program did not save it', options.checkpoint)
  end
  return saved
end

---@param model char_lstm.Model
---@param saved table
---@param options table
---@param batches char_lstm.Batches
function checkpoint.restore(model, saved, options, batches)
  model.parameters:copy(saved.parameters)
  model.state, model.iteration = converted(saved[options.optimizer], 'cl'), saved.iteration
  -- Another text may make another number of streams.
  local hidden = saved.memory[1][1]
  if hidden and hidden:size(1) == batches.streams then model:importMemory(saved.memory, batches) end
end

return checkpoint
