-- The primitives of posix.lua for the other systems, through LuaFileSystem.

-- Loaded on first use, so that the functions on names alone work without it.
local function lfs()
  return require 'lfs'
end

local system = {}

function system.exists(path)
  return lfs().attributes(path, 'mode') ~= nil
end

function system.isFolder(path)
  return lfs().attributes(path, 'mode') == 'directory'
end

function system.isExecutable(path)
  return (lfs().attributes(path, 'permissions') or ''):find('x') ~= nil
end

function system.readLink(path)
  local attributes = lfs().symlinkattributes(path)
  return attributes and attributes.mode == 'link' and (attributes.target or '') or nil
end

function system.list(path)
  local ok, nextName, folder = pcall(lfs().dir, path)
  if not ok then return nil, nextName end
  local names = {}
  for name in nextName, folder do
    names[#names + 1] = name
  end
  return names
end

function system.makeFolder(path)
  return lfs().mkdir(path)
end

function system.removeFolder(path)
  return lfs().rmdir(path)
end

function system.currentFolder()
  return lfs().currentdir()
end

function system.identify()
  return jit.os, os.getenv('COMPUTERNAME') or os.getenv('HOSTNAME'), jit.arch
end

return system
