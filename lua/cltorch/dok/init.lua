-- dok: named arguments and usage texts. Torch7's also browsed documentation, which this does not.

local arguments = require 'cltorch.xlua.arguments'

dok = { colors = require('sys').COLORS, usage = arguments.usage }

---Takes a call's arguments, given in order or in one table by name.
---@param given any[] the arguments, as `{...}`
---@param name string of the function
---@param description? string
---@param ... xlua.Parameter
---@return table values by name and by position, and the `usage` text
---@return any ... the values in order
function dok.unpack(given, name, description, ...)
  if given.__printhelp then error(arguments.usage(name, description, nil, ...), 2) end
  return arguments.unpack(given, name, description, ...)
end

---@param message any
---@param domain? string goes before the message, in angle brackets
function dok.error(message, domain)
  error((domain and ('<%s> '):format(domain) or '') .. tostring(message), 2)
end

return dok
