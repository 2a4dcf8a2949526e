-- xlua.unpack: functions that take their arguments either in order or in one table, by name.

---@class xlua.Parameter
---@field arg? string its name
---@field type? string
---@field help? string
---@field req? boolean
---@field default? any
---@field defaulta? string the name of an earlier parameter, whose value is the default

local arguments = {}

---@param name string of the function
---@param description? string
---@param example? string
---@param ... xlua.Parameter|string a string starts another form of the call
---@return string
function arguments.usage(name, description, example, ...)
  local lines = { name .. (description and ': ' .. description or ''), 'arguments:' }
  local parameters = { ... }
  for _, parameter in ipairs(parameters[1] and parameters[1].tabled or parameters) do
    local line = 'or:'
    if type(parameter) == 'table' then
      local form = (parameter.arg and parameter.arg .. ' = ' or '') .. (parameter.type or 'value')
      line = '  ' .. (parameter.req and form or ('[%s]'):format(form))
      if parameter.help then line = line .. '  -- ' .. parameter.help end
      local default = parameter.defaulta or parameter.default
      if default ~= nil then line = ('%s (default: %s)'):format(line, tostring(default)) end
    end
    table.insert(lines, line)
  end
  if example then table.insert(lines, 'example:\n' .. example) end
  return table.concat(lines, '\n')
end

-- A lone table holds named arguments, unless it is a list or an object.
local function namedArguments(given)
  local only = table.maxn(given) == 1 and given[1]
  if type(only) == 'table' and only[1] == nil and not require('torch').typename(only) then
    return only
  end
  return nil
end

---@param given any[] the call's arguments, as `{...}`
---@param name string of the function
---@param description? string
---@param ... xlua.Parameter
---@return table values by name and by position, and the `usage` text
---@return any ... the values in order
function arguments.unpack(given, name, description, ...)
  local parameters, named = { ... }, namedArguments(given)
  local values = { usage = arguments.usage(name, description, nil, ...) }
  for i, parameter in ipairs(parameters) do
    local value = (named or given)[named and parameter.arg or i]
    if value == nil then value = parameter.default end
    if value == nil and parameter.defaulta then value = values[parameter.defaulta] end
    if value == nil and parameter.req then
      error(('missing argument: %s\n%s'):format(parameter.arg or i, values.usage), 3)
    end
    values[i], values[parameter.arg or i] = value, value
  end
  return values, unpack(values, 1, #parameters)
end

---Like `unpack`, but stores the values in the object's fields.
---@param object table
---@param given any[]
---@param name string
---@param description? string
---@param ... xlua.Parameter
function arguments.unpackInto(object, given, name, description, ...)
  for key, value in pairs((arguments.unpack(given, name, description, ...))) do
    if type(key) == 'string' then object[key] = value end
  end
end

---Makes a module print as its description.
---@param module table
---@param name string
---@param description? string
---@return string text
function arguments.describeModule(module, name, description)
  local text = 'package ' .. name .. (description and ': ' .. description or '')
  local metatable = getmetatable(module) or {}
  function metatable.__tostring()
    return text
  end
  setmetatable(module, metatable)
  return text
end

return arguments
