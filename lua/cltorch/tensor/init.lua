-- Puts the native tensors into a `torch` table: ours, or a real Torch7's.

local alias = require 'cltorch.tensor.alias'
local classes = require 'cltorch.tensor.classes'
local native = require 'cltorch.load_native'
local pieces = require 'cltorch.tensor.pieces'
local types = require 'cltorch.types'

local tensor = {}

local ownTorch = false

local function installDefaultType(torch)
  local current

  ---@param name string such as 'torch.FloatTensor'
  function torch.setdefaulttensortype(name)
    native.setDefaultType(name)
    current = types.canonical(name)
    torch.Tensor = torch.getconstructortable(name)
    torch.Storage = torch.getconstructortable((name:gsub('Tensor$', 'Storage')))
  end

  ---@return string
  function torch.getdefaulttensortype()
    return current
  end

  torch.setdefaulttensortype('torch.DoubleTensor')
end

---Gives our own `torch` its host tensors and its functions.
---@param torch table
function tensor.installHost(torch)
  ownTorch = true
  for _, word in ipairs(native.classWords()) do
    if not word:find('^Cl') then classes.define(torch, word) end
  end
  classes.defineGenerator(torch)
  for name, fn in pairs(native.torch) do
    torch[name] = fn
  end
  torch.split, torch.chunk = pieces.split, pieces.chunk
  torch.multinomialAliasSetup, torch.multinomialAlias = alias.setup, alias.draw
  torch._gen = native.defaultGenerator()
  installDefaultType(torch)
end

---Adds the device's tensors and storages.
---@param torch table
function tensor.installDevice(torch)
  for _, deviceType in ipairs(types.DEVICE) do
    classes.define(torch, 'Cl' .. deviceType.suffix)
    types.register(deviceType)
  end
  if not ownTorch then require('cltorch.tensor.real_torch')(torch) end
end

return tensor
