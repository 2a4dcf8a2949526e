-- The globals that `th` gives to scripts.

local modules = require 'cltorch.launcher.modules'
local pretty = require 'cltorch.launcher.pretty'

local globals = {}

-- Penlight's modules become globals on first use. Without Penlight, a COMMON name raises an error
-- that says what to install, and a RARE one is nil, since scripts use those for their own ends.
local COMMON = 'dir lapp path pretty stringx tablex utils'
local RARE = 'Date List Map MultiMap OrderedMap Set app array2d class comprehension config data'
  .. ' file func input lexer operator permute seq sip stringio template test text types url xml'

local isCommon = {}
for names, common in pairs({ [COMMON] = true, [RARE] = false }) do
  for name in names:gmatch('%S+') do
    isCommon[name] = common
  end
end

local function loadPenlight(_, name)
  if isCommon[name] == nil then return nil end
  local advice = modules.adviceIfMissing('pl') or modules.adviceIfMissing('lfs')
  if advice and not isCommon[name] then return nil end
  if advice then error(("the global '%s' comes from Penlight. %s"):format(name, advice), 2) end
  rawset(_G, name, require('pl.' .. name))
  return rawget(_G, name)
end

-- Makes a package's members global.
local function import(name)
  local members = require(name)
  for key, value in pairs(type(members) == 'table' and members or _G[name]) do
    _G[key] = value
  end
end

function globals.install()
  for _, name in ipairs({ 'torch', 'paths', 'sys', 'xlua' }) do
    require(name)
  end
  modules.install()
  _G.print_old, _G.print_new, _G.print = print, pretty.print, pretty.print
  _G.setprintlevel = pretty.setDepth
  _G.import = import
  if not getmetatable(_G) then setmetatable(_G, { __index = loadPenlight }) end
end

return globals
