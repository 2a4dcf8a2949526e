-- Finds the shared libraries of the peers.

local ffi = require 'ffi'

local NAMES = {
  OpenBLAS = {
    'libopenblas.so.0',
    'libopenblasp.so.0',
    'openblas',
    '/opt/homebrew/opt/openblas/lib/libopenblas.dylib',
    '/usr/local/opt/openblas/lib/libopenblas.dylib',
  },
  CLBlast = { 'libclblast.so.1', 'clblast', '/opt/homebrew/lib/libclblast.dylib' },
  OpenCL = { 'libOpenCL.so.1', 'OpenCL', '/System/Library/Frameworks/OpenCL.framework/OpenCL' },
}

local libraries = {}

---@param name 'OpenBLAS'|'CLBlast'|'OpenCL'
---@return ffi.namespace*? library
---@return string? reason
function libraries.load(name)
  for _, file in ipairs(NAMES[name]) do
    local found, library = pcall(ffi.load, file)
    if found then return library end
  end
  return nil, name .. ' is not installed'
end

return libraries
