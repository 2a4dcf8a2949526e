-- torch.File and its three kinds, and the functions that save and load through them.

local ffi = require 'ffi'
local file = require 'cltorch.t7.file'
local native = require('cltorch.load_native').file
local t7 = require 'cltorch.t7'

local function checkMode(mode, default)
  mode = mode or default
  if not file.isMode(mode) then error("file mode should be 'r', 'w' or 'rw'", 3) end
  return mode
end

local function modeLetters(self)
  return (self.readable and 'r' or ' ') .. (self.writable and 'w' or ' ')
end

local function describer(pattern)
  return function(self)
    local values =
      { name = self.name, status = self.closed and 'closed' or 'open', mode = modeLetters(self) }
    return (pattern:gsub('%$(%a+)', values))
  end
end

local function openPipe(command, mode)
  if mode == 'rw' then error("a pipe's mode should be 'r' or 'w'", 3) end
  io.stdout:flush() -- the command may write there too
  return native.openPipe(command, mode)
end

-- Defines a class whose constructor takes (name, mode, quiet).
local function defineNamedFile(torch, className, parentName, open)
  local class
  local function constructor(name, mode, quiet)
    if type(name) == 'number' then name = tostring(name) end
    if type(name) ~= 'string' then error('a string expected, got ' .. torch.type(name), 2) end
    mode = checkMode(mode, 'r')
    local stream, reason = open(name, mode)
    if stream then return file.open(stream, name, mode, class) end
    if quiet then return nil end
    error(('cannot open <%s> in mode %s: %s'):format(name, mode, reason), 2)
  end
  class = torch.newmetatable(className, parentName, constructor, nil, nil, torch)
  return class
end

local function defineDiskFiles(torch)
  local DiskFile = defineNamedFile(torch, 'torch.DiskFile', 'torch.File', native.openDisk)
  DiskFile.__tostring__ = describer('torch.DiskFile on <$name> [status: $status -- mode $mode]')

  function DiskFile.isLittleEndianCPU()
    return ffi.abi('le')
  end

  function DiskFile.isBigEndianCPU()
    return ffi.abi('be')
  end

  function DiskFile:noBuffer()
    native.unbuffer(self.stream)
    return self
  end

  local PipeFile = defineNamedFile(torch, 'torch.PipeFile', 'torch.DiskFile', openPipe)
  PipeFile.__tostring__ = describer('torch.PipeFile on <$name> [status: $status -- mode: $mode]')
end

local function defineMemoryFile(torch)
  local MemoryFile
  local function constructor(storage, mode)
    if storage == nil or type(storage) == 'string' then
      storage, mode = nil, storage or mode
    elseif torch.typename(storage) ~= 'torch.CharStorage' then
      error('a mode or a CharStorage expected, got ' .. torch.type(storage), 2)
    elseif storage:size() == 0 or storage[storage:size()] ~= 0 then
      error('provided CharStorage must be terminated by 0', 2)
    end
    local stream = storage and native.openShared(storage) or native.openCopy('')
    return file.open(stream, 'memory', checkMode(mode, 'rw'), MemoryFile)
  end
  MemoryFile = torch.newmetatable('torch.MemoryFile', 'torch.File', constructor, nil, nil, torch)
  MemoryFile.__tostring__ = describer('torch.MemoryFile [status: $status -- mode: $mode]')

  ---@return any storage the CharStorage that holds the contents and a final NUL; not a copy
  function MemoryFile:storage()
    return native.storage(self.stream, true)
  end
end

return function(torch)
  local File = torch.newmetatable('torch.File', nil, nil, nil, nil, torch)
  for name, method in pairs(file.methods) do
    File[name] = method
  end
  defineDiskFiles(torch)
  defineMemoryFile(torch)

  torch.save, torch.saveobj = t7.save, t7.save
  torch.load, torch.loadobj = t7.load, t7.load
  torch.serialize, torch.serializeToStorage = t7.serialize, t7.serializeToStorage
  torch.deserialize, torch.deserializeFromStorage = t7.deserialize, t7.deserialize
end
