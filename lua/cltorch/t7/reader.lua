-- Reads Lua values and Torch objects from a file. One reader serves a file for its whole life, as
-- later objects may refer to earlier ones.

local classes = require 'cltorch.t7.classes'
local layout = require 'cltorch.t7.layout'
local native = require('cltorch.load_native').file

local descend, readItem = layout.descend, native.readItem

local SKIPPED = {} -- holds the index of a function that was left out
local REFUSAL = 'the file holds a function, which functions=false refuses; '
  .. "cltorch.load(path, {functions = 'skip'}) loads the rest"
local FOREIGN_WARNING = 'Warning: the functions in <%s> are left out: they are %s\n'

---@class cltorch.Reader
---@field options cltorch.LoadOptions
---@field depth integer the level of the object whose `read` method is running
local Reader = {}
Reader.__index = Reader

---@param file table what `read` methods receive
---@return cltorch.Reader
function Reader.new(file)
  return setmetatable({
    file = file,
    stream = file.stream,
    options = {},
    depth = 0,
    objects = {},
    upvalues = {},
    skipped = 0,
    repeatedFields = 0,
  }, Reader)
end

local function corrupt(message, ...)
  error(message:format(...), 0)
end

local readValue

local function remember(self, index, value)
  if index and self.file.keepsReferences then self.objects[index] = value end
  return value
end

local function readTable(self, depth, index)
  local count = native.readTableLength(self.stream)
  local result = remember(self, index, {})
  for _ = 1, count do
    local skipped = self.skipped
    local key = readValue(self, depth)
    local keySkipped = key == nil and self.skipped > skipped
    if (key == nil and not keySkipped) or key ~= key then
      corrupt('a table has the key %s', tostring(key))
    end
    local value = readValue(self, depth)
    if not keySkipped then result[key] = value end
  end
  return result
end

-- Functions -------------------------------------------------------------------------------------

-- Returns nil for a function to leave out.
local function loadFunction(self)
  local policy = self.options.functions
  if policy == false then corrupt(REFUSAL) end
  local dump = native.readDump(self.stream)
  if policy == 'skip' then return nil end
  local bytecode = require 'cltorch.t7.bytecode'
  local foreign = bytecode.foreign(dump)
  if not foreign then return bytecode.load(dump) end
  if policy ~= 'compatible' and not self.warned then
    self.warned = true
    io.stderr:write(FOREIGN_WARNING:format(self.file.name, foreign))
  end
end

-- Closures that shared a variable share one again.
local function restoreUpvalue(self, fn, position, entry)
  if type(entry) ~= 'table' or torch.typename(entry) then corrupt('an upvalue is missing') end
  debug.setupvalue(fn, position, entry.value)
  if type(entry.id) ~= 'number' or entry.id ~= entry.id then return end
  local first = self.upvalues[entry.id]
  if first then
    debug.upvaluejoin(fn, position, first.fn, first.position)
  else
    self.upvalues[entry.id] = { fn = fn, position = position }
  end
end

local function readFunction(self, depth, index, tag)
  local fn = loadFunction(self)
  remember(self, index, fn or SKIPPED)
  local upvalues = readValue(self, depth)
  if type(upvalues) ~= 'table' then corrupt("a function's upvalues are a %s", type(upvalues)) end
  if not fn then
    self.skipped = self.skipped + 1
    return nil
  end
  for position = 1, debug.getinfo(fn, 'u').nups do
    if tag == layout.FUNCTION then
      restoreUpvalue(self, fn, position, rawget(upvalues, position))
    else
      debug.setupvalue(fn, position, rawget(upvalues, position))
    end
  end
  return fn
end

-- Objects ---------------------------------------------------------------------------------------

local function readFields(object, file)
  local fields = file.reader:read()
  if type(fields) ~= 'table' then
    corrupt('the fields of a %s are a %s', torch.typename(object), torch.type(fields))
  end
  for key, value in pairs(fields) do
    object[key] = value
  end
end

-- Many objects that each copy one big table would take memory quadratic in the file's size.
local function chargeRepeatedFields(self, object)
  for _ in pairs(object) do
    self.repeatedFields = self.repeatedFields + 1
  end
  if self.repeatedFields > 65536 + native.offset(self.stream) then
    corrupt('objects repeat the same fields more often than the file has bytes')
  end
end

local function readObject(self, depth, index)
  local name, version = native.readClass(self.stream)
  local object, upgrade = classes.instantiate(name, self.options.device, self.file)
  remember(self, index, object)
  local isTable = type(object) == 'table'
  local read = classes.method(torch.typename(object) or name, 'read') or (isTable and readFields)
  if not read then corrupt('the class <%s> has no read method', name) end

  local outerDepth, outerRepeat = self.depth, self.repeated
  self.depth, self.repeated = depth, false
  read(object, self.file, version)
  if isTable and self.repeated then chargeRepeatedFields(self, object) end
  self.depth, self.repeated = outerDepth, outerRepeat

  -- A layer records the class of its tensors, which may just have changed.
  if isTable and type(rawget(object, '_type')) == 'string' then
    object._type = classes.place(object._type, self.options.device)
  end
  if upgrade then upgrade(object) end
  return object
end

-- Values ----------------------------------------------------------------------------------------

local COMPOUND = {
  [layout.TABLE] = readTable,
  [layout.OBJECT] = readObject,
  [layout.UNSHARED_FUNCTION] = readFunction,
  [layout.LISTED_FUNCTION] = readFunction,
  [layout.FUNCTION] = readFunction,
}

-- The second result tells whether the value had been read before.
function readValue(self, depth)
  local plain, tag, index = readItem(self.stream)
  if not tag then return plain end
  local known = self.file.keepsReferences and self.objects[index]
  if not known then return descend(COMPOUND[tag], self, depth, index, tag) end
  if not rawequal(known, SKIPPED) then return known, true end
  self.skipped = self.skipped + 1
  return nil
end

---Reads the next value, inside the current object if there is one.
function Reader:read()
  local value, repeated = readValue(self, self.depth)
  if repeated and type(value) == 'table' then self.repeated = true end
  return value
end

return Reader
