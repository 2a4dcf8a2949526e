-- The C library functions that the packages need, each bound at its first use.

local ffi = require 'ffi'

local SIGNATURES = {
  fileno = 'int %s(void *)',
  getppid = 'int %s(void)',
  isatty = 'int %s(int)',
  raise = 'int %s(int)',
  readlink = 'ptrdiff_t %s(const char *, char *, size_t)',
  sched_yield = 'int %s(void)',
  signal = 'void *%s(int, void *)',
}

local SYMBOLS = ffi.os == 'Windows' and { fileno = '_fileno', isatty = '_isatty' } or {}

-- Declared under private names, so that a script's own declarations cannot clash with them.
local function bind(libc, name)
  local private = 'cltorch_libc_' .. name
  ffi.cdef(('%s asm("%s");'):format(SIGNATURES[name]:format(private), SYMBOLS[name] or name))
  libc[name] = ffi.C[private]
  return libc[name]
end

return setmetatable({}, { __index = bind })
