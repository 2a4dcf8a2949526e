-- The `torch` package for plain LuaJIT.

local identity = require 'cltorch.torch.identity'

torch = {
  isStorage = identity.isStorage,
  isTensor = identity.isTensor,
  isTypeOf = identity.isTypeOf,
  isequal = identity.isequal,
  pointer = identity.pointer,
  pushudata = identity.pushudata,
  type = identity.type,
  typename = identity.typename,
  version = identity.version,
}

for _, part in ipairs { 'class', 'utilities' } do
  for name, fn in pairs(require('cltorch.torch.' .. part)) do
    torch[name] = fn
  end
end

-- These steer state of Torch7's C library that has no counterpart here: errors always reach the
-- calling Lua state, and allocations always drive the collector.
function torch.updateerrorhandlers() end
function torch.updatethreadlocals() end
function torch.setheaptracking(on)
  torch._heaptracking = on
end
torch.setheaptracking(true)

---Runs the self-test, which compares host and device tensors.
---@return boolean passed
function torch.test()
  return require('cltorch').test()
end

-- Scripts count on the globals that loading Torch7 defines.
require 'paths'
require('cltorch.torch.lua52').addFunctions()
rawset(string, 'gfind', string.gmatch)
rawset(_G, 'include', function(file, depth)
  local caller = debug.getinfo(2 + (depth or 0), 'S')
  local folder = caller and caller.source:match('^@(.*[/\\])')
  dofile(file:find('^/') and file or (folder or '') .. file)
end)

require('cltorch.tensor').installHost(torch)
torch.DoubleTensor.isTensor = torch.isTensor -- Torch7 offers this alias on its default type

-- Torch7's allocators are C structs. Scripts only ask whether a value is one.
torch.newmetatable('torch.Allocator')

for _, part in ipairs { 'file', 'cmdline', 'timer', 'tester' } do
  require('cltorch.torch.' .. part)(torch)
end

return torch
