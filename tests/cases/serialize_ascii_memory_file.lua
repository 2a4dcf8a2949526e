-- Tensors written to a MemoryFile read back bit for bit in ascii and binary mode.
local dev = ...
local host = torch.FloatTensor { 1 / 3, -2.5e-20, 16777215, 0.1 }
for _, mode in ipairs { 'ascii', 'binary' } do
  local file = torch.MemoryFile()
  file[mode](file)
  file:writeObject { dev(host), 'after' }
  file:seek(1)
  local back = file:readObject()
  file:close()
  assert(back[1]:float():equal(host) and back[2] == 'after', mode)
end
