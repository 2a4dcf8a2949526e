-- Writes Lua values and Torch objects to a file. One writer serves a file for its whole life, as
-- later objects may refer to earlier ones.

local classes = require 'cltorch.t7.classes'
local layout = require 'cltorch.t7.layout'
local native = require('cltorch.load_native').file

local writePlain, writeWords = native.writePlain, native.writeWords

local LONGEST_PATH = 40
local UNNAMED_LEVEL = {} -- left out of paths
local PLAIN_TAGS = {
  ['nil'] = layout.NIL,
  number = layout.NUMBER,
  string = layout.STRING,
  boolean = layout.BOOLEAN,
}

---@class cltorch.Writer
---@field depth integer the level of the object whose `write` method is running
---@field names any[] the key that leads to each level, for messages
local Writer = {}
Writer.__index = Writer

---@param file table what `write` methods receive
---@return cltorch.Writer
function Writer.new(file)
  return setmetatable({
    file = file,
    stream = file.stream,
    depth = 0,
    names = {},
    count = 0,
    indices = {},
    pointerIndices = {},
    unfinished = {},
    upvalueIds = {},
    upvalueCount = 0,
    alive = {},
  }, Writer)
end

---@param value any
---@return integer? tag nil if the value cannot be written
function Writer.tagOf(value)
  local kind = type(value)
  if PLAIN_TAGS[kind] then return PLAIN_TAGS[kind] end
  if kind == 'function' then
    return debug.getinfo(value, 'S').what ~= 'C' and layout.FUNCTION or nil
  end
  local name = torch.typename(value)
  if name and torch.factory(name) then return layout.OBJECT end
  if kind == 'table' and not (name and torch.isTypeOf(value, 'torch.File')) then
    return layout.TABLE
  end
end

local function pathTo(self, depth)
  local parts = {}
  for level = math.max(1, depth - LONGEST_PATH), depth do
    local name = self.names[level]
    if type(name) == 'string' or type(name) == 'number' then
      parts[#parts + 1] = name
    elseif not rawequal(name, UNNAMED_LEVEL) then
      parts[#parts + 1] = '<?>'
    end
  end
  return (depth > LONGEST_PATH + 1 and '...' or '') .. table.concat(parts, '.')
end

local writeValue

local function nextIndex(self)
  self.count = self.count + 1
  return self.count
end

local function writeTable(self, depth, index, value, hook)
  local count = 0
  for _ in next, value do
    count = count + 1
  end
  writeWords(self.stream, layout.TABLE, index, count)
  for key, item in next, value do
    writeValue(self, depth, key, nil, hook)
    writeValue(self, depth, item, key, hook)
    count = count - 1
  end
  if count ~= 0 then
    error(('the table at %s changed while it was written'):format(pathTo(self, depth)), 0)
  end
end

-- Functions -------------------------------------------------------------------------------------

local function beginTable(self, count)
  writeWords(self.stream, layout.TABLE, nextIndex(self), count)
end

local function upvalueId(self, fn, position)
  local variable = debug.upvalueid(fn, position)
  if not self.upvalueIds[variable] then
    self.upvalueCount = self.upvalueCount + 1
    self.upvalueIds[variable] = self.upvalueCount
    self.alive[fn] = true -- so that no other variable takes this one's address
  end
  return self.upvalueIds[variable]
end

-- The upvalues are a list of {name, id, value}, written here without being built.
local function writeUpvalue(self, depth, fn, position, hook)
  local name, value = debug.getupvalue(fn, position)
  self.names[depth - 1], self.names[depth] = UNNAMED_LEVEL, UNNAMED_LEVEL
  beginTable(self, value == nil and 2 or 3)
  for _, item in ipairs { 'name', name, 'id', upvalueId(self, fn, position) } do
    writeValue(self, depth, item)
  end
  if value ~= nil then
    writeValue(self, depth, 'value')
    writeValue(self, depth, value, name, hook)
  end
end

local function writeUpvalues(self, depth, fn, hook)
  local count = debug.getinfo(fn, 'u').nups
  beginTable(self, count)
  for position = 1, count do
    writeValue(self, depth, position)
    layout.descend(writeUpvalue, self, depth, fn, position, hook)
  end
end

local function writeFunction(self, depth, index, fn, hook)
  writeWords(self.stream, layout.FUNCTION, index, string.dump(fn))
  layout.descend(writeUpvalues, self, depth, fn, hook)
end

-- Objects ---------------------------------------------------------------------------------------

local function writeFields(self, depth, object, hook)
  local fields, name = {}, torch.typename(object)
  for key, value in pairs(object) do
    if Writer.tagOf(value) then
      fields[key] = value
    else
      local warning = '$ Warning: cannot write object field <%s> of <%s> %s\n'
      io.stderr:write(warning:format(tostring(key), name, pathTo(self, depth)))
    end
  end
  writeValue(self, depth, fields, name, hook)
end

local function writeObject(self, depth, index, object, hook)
  local name = torch.typename(object)
  writeWords(self.stream, layout.OBJECT, index, 'V ' .. (torch.version(object) or 1), name)
  local write = classes.method(name, 'write')
  if write then
    local outerDepth = self.depth
    self.depth = depth
    write(object, self.file)
    self.depth = outerDepth
  elseif type(object) == 'table' then
    writeFields(self, depth, object, hook)
  else
    error(('<%s> at %s has no write method'):format(name, pathTo(self, depth)), 0)
  end
end

-- Values ----------------------------------------------------------------------------------------

local INDEXED = {
  [layout.TABLE] = writeTable,
  [layout.OBJECT] = writeObject,
  [layout.FUNCTION] = writeFunction,
}

local function writeShared(self, depth, tag, original, value, hook)
  -- Each call of tensor:storage() may make a new handle, so userdata go by their pointer.
  local indices, key = self.indices, original
  if type(original) == 'userdata' and torch.typename(original) then
    indices, key = self.pointerIndices, torch.pointer(original)
  end
  if indices[key] then return writeWords(self.stream, tag, indices[key]) end
  indices[key] = nextIndex(self)
  if indices ~= self.indices then self.alive[original] = true end
  layout.descend(INDEXED[tag], self, depth, indices[key], value, hook)
end

local function writeUnshared(self, depth, tag, original, value, hook)
  if self.unfinished[original] then
    error(('a cycle at %s cannot be written without references'):format(pathTo(self, depth + 1)), 0)
  end
  self.unfinished[original] = true
  layout.descend(INDEXED[tag], self, depth, nextIndex(self), value, hook)
  self.unfinished[original] = nil
end

function writeValue(self, depth, original, name, hook)
  local value = original
  if hook then value = hook(original) end
  if PLAIN_TAGS[type(value)] then return writePlain(self.stream, value) end

  self.names[depth + 1] = name
  local tag = Writer.tagOf(value)
  if not tag then
    error(('Unwritable object <%s> at %s'):format(torch.type(value), pathTo(self, depth + 1)), 0)
  end
  if PLAIN_TAGS[type(original)] then original = value end
  local write = self.file.keepsReferences and writeShared or writeUnshared
  write(self, depth, tag, original, value, hook)
end

---Writes a value, inside the current object if there is one.
---@param value any
---@param name string? what messages call it
---@param hook (fun(value: any): any)? replaces each value before it is written
function Writer:write(value, name, hook)
  if self.depth == 0 and next(self.unfinished) then self.unfinished = {} end -- left by an error
  writeValue(self, self.depth, value, name, hook)
end

return Writer
