-- The C library functions that the packages need, each bound at its first use.

local ffi = require 'ffi'

local SIGNATURES = {
  access = 'int %s(const char *, int)',
  clearerr = 'void %s(void *)',
  fchmod = 'int %s(int, unsigned)',
  fchown = 'int %s(int, unsigned, unsigned)',
  fileno = 'int %s(void *)',
  fread = 'size_t %s(void *, size_t, size_t, void *)',
  fsync = 'int %s(int)',
  fwrite = 'size_t %s(const void *, size_t, size_t, void *)',
  getc = 'int %s(void *)',
  getpid = 'int %s(void)',
  getppid = 'int %s(void)',
  isatty = 'int %s(int)',
  MoveFileExA = 'int %s(const char *, const char *, unsigned long)',
  raise = 'int %s(int)',
  readlink = 'ptrdiff_t %s(const char *, char *, size_t)',
  sched_yield = 'int %s(void)',
  signal = 'void *%s(int, void *)',
  sprintf = 'int %s(char *, const char *, ...)',
  stat = 'int %s(const char *, void *)',
  statx = 'int %s(int, const char *, int, unsigned, void *)',
  strerror = 'const char *%s(int)',
  strtod = 'double %s(const char *, char **)',
  strtoll = 'int64_t %s(const char *, char **, int)',
  sysconf = 'long %s(int)',
  ungetc = 'int %s(int, void *)',
}

local SYMBOLS = ({
  Windows = {
    access = '_access',
    fileno = '_fileno',
    fsync = '_commit',
    getpid = '_getpid',
    isatty = '_isatty',
    stat = '_stat64',
    strtoll = '_strtoi64',
  },
  OSX = { stat = ffi.arch == 'x64' and 'stat$INODE64' or nil },
})[ffi.os] or {}

-- Declared under private names, so that a script's own declarations cannot clash with them.
local function bind(libc, name)
  local private = 'cltorch_libc_' .. name
  ffi.cdef(('%s asm("%s");'):format(SIGNATURES[name]:format(private), SYMBOLS[name] or name))
  libc[name] = ffi.C[private]
  return libc[name]
end

local libc = setmetatable({}, { __index = bind })

---@return string reason why the last call failed
function libc.lastError()
  local code = ffi.errno()
  return ffi.string(libc.strerror(code))
end

return libc
