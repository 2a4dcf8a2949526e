-- Seeded words over 65 bytes, as many as char-rnn's own text has.

local ALPHABET = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.,'
local BATCHES, LENGTH = 100, 50

---@param path string
---@param batch integer the sequences in a batch
return function(path, batch)
  local words = {}
  for i = 1, 500 do
    local letters = {}
    for j = 1, torch.random(2, 8) do
      letters[j] = ALPHABET:byte(math.ceil(#ALPHABET * torch.uniform() ^ 2))
    end
    words[i] = string.char(unpack(letters)) .. ' '
  end
  local file = assert(io.open(path, 'wb'))
  file:write(ALPHABET)
  while file:seek() < BATCHES * LENGTH * batch do
    file:write(words[torch.random(#words)])
  end
  file:close()
end
