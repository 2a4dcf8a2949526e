-- The command line.

local quit = paths.dofile('../support/script.lua').quit

local DEFAULT_ITERATIONS = 2000

-- A `kept` option belongs to the model: a resumed run takes it from the checkpoint.
local OPTIONS = {
  { 'text', '', "the file to learn from; cltorch's manual unless given" },
  { 'iterations', 0, 'stop at this iteration; 2000 if there is no -seconds either', least = 0 },
  { 'seconds', 0, 'stop after this much training', least = 0, real = true },
  { 'checkpoint', 'char_lstm.t7', 'where to save' },
  { 'resume', false, 'go on from the checkpoint' },
  { 'validate_every', 500, 'iterations between validations, each of which saves', least = 1 },
  { 'sample', 500, 'bytes to write at the end', least = 0 },
  { 'prime', '', 'text for the sample to start with' },
  { 'temperature', 0.7, 'lower makes the sample more cautious', least = 0.01, real = true },
  { 'device', 0, 'the OpenCL device; 0 is the current one', least = 0 },
  { 'devices', 1, 'share each batch among this many devices, from -device on', least = 1 },
  { 'distributed', false, 'share each batch among the ranks that mpirun started' },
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
  { 'optimizer', 'adam', 'adam or sgd', kept = true },
  { 'rate', 0.006, 'the learning rate', least = 0, real = true, kept = true },
  { 'seed', 123, 'for the random numbers', least = 0, below = 2 ^ 31, kept = true },
}

local commandLine = {}

local function checkNumber(row, value)
  local least, below = row.least, row.below or math.huge
  if value >= least and value < below and (row.real or value % 1 == 0) then return end
  quit(
    '-%s must be a %s of at least %g%s, not %g',
    row[1],
    row.real and 'number' or 'whole number',
    least,
    row.below and (' and below %d'):format(below) or '',
    value
  )
end

---@return table options
function commandLine.parse()
  local cmd = torch.CmdLine()
  cmd:text('Trains a character LSTM on any file.')
  for _, row in ipairs(OPTIONS) do
    cmd:option('-' .. row[1], row[2], row[3])
  end
  local options = cmd:parse(arg)
  for _, row in ipairs(OPTIONS) do
    if row.least then checkNumber(row, options[row[1]]) end
  end
  if options.optimizer ~= 'adam' and options.optimizer ~= 'sgd' then
    quit('-optimizer must be adam or sgd, not %s', options.optimizer)
  end
  if options.iterations == 0 and options.seconds == 0 then
    options.iterations = DEFAULT_ITERATIONS
  end
  return options
end

---Takes the options that belong to the model from a checkpoint's. A missing one had its default.
---@param options table
---@param saved table
function commandLine.restore(options, saved)
  for _, row in ipairs(OPTIONS) do
    if row.kept then options[row[1]] = saved[row[1]] or row[2] end
  end
end

return commandLine
