-- The globals that a script has made, as against those that it was given.

local workspace = {}

local isSystem = {}

---Counts every present global as given.
function workspace.markSystem()
  for name in pairs(_G) do
    isSystem[name] = true
  end
end

---Prints the script's own globals, with their types.
---@param withSystem? boolean prints the given ones too
function workspace.show(withSystem)
  local lines = {}
  for name, value in pairs(_G) do
    if withSystem or not isSystem[name] then
      table.insert(lines, ('%s : %s\n'):format(tostring(name), require('torch').type(value)))
    end
  end
  table.sort(lines)
  io.write(table.concat(lines))
end

---@param name string a global to remove
function workspace.clear(name)
  rawset(_G, name, nil)
  collectgarbage()
end

---Removes the script's own globals. Packages stay, since their classes cannot be defined twice.
function workspace.clearAll()
  for name, value in pairs(_G) do
    if not (isSystem[name] or rawequal(package.loaded[name], value)) then rawset(_G, name, nil) end
  end
  collectgarbage()
end

return workspace
