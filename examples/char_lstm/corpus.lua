-- The text: reading it, numbering its bytes, and cutting it into batches.

local outputs = paths.dofile('../support/outputs.lua')
local quit = paths.dofile('../support/script.lua').quit

local MANUAL = paths.dirname(paths.thisfile()) .. '/../../docs'

local corpus = {}

local function readFile(path, options)
  outputs.expectApart(options.checkpoint, path)
  local file, problem = io.open(path, 'rb')
  if not file then quit('cannot read %s', problem) end
  local text, reason = file:read('*a')
  file:close()
  return text or quit('cannot read %s: %s', path, reason)
end

local function readManual(options)
  if not paths.dirp(MANUAL) then quit('name the file to learn from with -text FILE') end
  local pages = {}
  for name in paths.files(MANUAL, '%.md$') do
    pages[#pages + 1] = readFile(MANUAL .. '/' .. name, options)
  end
  table.sort(pages)
  return table.concat(pages)
end

---@param options table
---@return string text
---@return string name
function corpus.read(options)
  local name = options.text == '' and "cltorch's manual" or options.text
  local text = options.text == '' and readManual(options) or readFile(options.text, options)
  if #text == 0 then quit('%s is empty', name) end
  local least = 2 * (options.length + 1)
  if #text < least then
    quit('%s is too short: it has %d bytes, and training needs at least %d', name, #text, least)
  end
  return text, name
end

---@param text string
---@return string alphabet each byte of the text once, in order
function corpus.alphabetOf(text)
  local seen, alphabet = {}, {}
  for i = 1, #text do
    seen[text:byte(i)] = true
  end
  for byte = 0, 255 do
    if seen[byte] then alphabet[#alphabet + 1] = string.char(byte) end
  end
  return table.concat(alphabet)
end

---@param alphabet string
---@param needed string bytes that the alphabet must have
---@param what string where those came from
---@return table<integer, integer> ids each byte's place in the alphabet
function corpus.numbering(alphabet, needed, what)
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

---@class char_lstm.Batches
---@field count integer
---@field streams integer in a whole batch
---@field first integer the first stream of this rank
---@field own integer the streams of this rank
---@field get fun(number: integer): torch.ClTensor, torch.ClTensor its inputs and targets

---Cuts a text into parallel streams, so that each batch goes on where the one before ended.
---@param text string
---@param ids table<integer, integer>
---@param options table
---@param rank integer counted from 0
---@param ranks integer among which the streams are shared
---@return char_lstm.Batches
function corpus.batches(text, ids, options, rank, ranks)
  local length = options.length
  local streams = math.min(options.batch, math.floor((#text - 1) / length))
  if streams < ranks then
    quit('a batch of %d sequences is too small for %d ranks', streams, ranks)
  end
  local streamLength = math.floor((#text - 1) / streams)
  local before = math.floor(streams * rank / ranks)
  local own = math.floor(streams * (rank + 1) / ranks) - before

  local host, device = torch.FloatTensor(length + 1, own), torch.ClTensor(length + 1, own)
  local inputs, targets = device:narrow(1, 1, length), device:narrow(1, 2, length):view(-1)
  local function get(number)
    local cells = host:data()
    for stream = 0, own - 1 do
      local start = (before + stream) * streamLength + (number - 1) * length + 1
      for t = 0, length do
        cells[t * own + stream] = ids[text:byte(start + t)]
      end
    end
    device:copy(host)
    return inputs, targets
  end
  local count = math.floor(streamLength / length)
  return { count = count, streams = streams, first = before + 1, own = own, get = get }
end

return corpus
