-- The globals that `th` gives to scripts.

local advice = require 'cltorch.launcher.advice'
local modules = require 'cltorch.launcher.modules'
local pretty = require 'cltorch.launcher.pretty'
local workspace = require 'cltorch.xlua.workspace'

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

local function howToInstall(name)
  local title, cure = advice.ifMissing(name)
  return title and ('%s is not installed. %s'):format(title, cure)
end

local function loadPenlight(_, name)
  if isCommon[name] == nil then return nil end
  local cure = howToInstall('pl') or howToInstall('lfs')
  if cure and not isCommon[name] then return nil end
  if cure then error(("the global '%s' comes from Penlight. %s"):format(name, cure), 2) end
  rawset(_G, name, require('pl.' .. name))
  return rawget(_G, name)
end

-- Makes a package's members global. Without `forced`, names that are taken keep their values.
local function import(name, forced)
  local members = require(name)
  for key, value in pairs(rawget(_G, name) or type(members) == 'table' and members or {}) do
    if forced or not rawget(_G, key) then rawset(_G, key, value) end
  end
end

-- `'%d items' % 3`. At its first use, Penlight puts its own operator in this one's place.
local function formatOperator(text, values)
  local cure = howToInstall('pl')
  if cure then error('the operator % on strings comes from Penlight. ' .. cure, 2) end
  require('pl.text').format_operator()
  return getmetatable('').__mod(text, values)
end

---Reports each global that is made, and each that is read before it exists.
---@param handler? boolean|fun(name: any, event: 'newindex'|'index') by default, warnings are
---printed; a boolean makes them errors
function globals.monitor(handler)
  local made = {}
  local function report(name, event)
    if type(handler) == 'function' then return handler(name, event) end
    local what = event == 'index' and 'read of the undeclared global' or 'new global'
    local caller = debug.getinfo(3, 'Sl')
    local message = ("%s:%d: %s '%s'"):format(caller.short_src, caller.currentline, what, name)
    if handler ~= nil then error(message, 0) end
    print(message)
  end
  setmetatable(_G, {
    __newindex = function(_, name, value)
      if not made[name] then report(name, 'newindex') end
      made[name] = true
      rawset(_G, name, value)
    end,
    __index = function(_, name)
      if isCommon[name] then return loadPenlight(_G, name) end
      if not made[name] then report(name, 'index') end
    end,
  })
end

local function repl()
  return require('cltorch.launcher.repl').run()
end

function globals.install()
  for _, name in ipairs({ 'torch', 'paths', 'sys', 'xlua', 'dok' }) do
    require(name)
  end
  modules.install()
  for name, value in pairs({
    _RESULTS = {},
    import = import,
    monitor_G = globals.monitor,
    noColors = modules.noColors,
    print = pretty.print,
    print_new = pretty.print,
    print_old = print,
    repl = repl,
    setprintlevel = pretty.setDepth,
    who = workspace.show,
  }) do
    rawset(_G, name, value)
  end
  getmetatable('').__mod = getmetatable('').__mod or formatOperator
  if not getmetatable(_G) then setmetatable(_G, { __index = loadPenlight }) end
  workspace.markSystem()
end

return globals
