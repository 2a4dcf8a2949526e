-- The file system primitives behind `paths`, from the C library of Linux or macOS.

local ffi = require 'ffi'

-- Symbols that give a `struct dirent` with 64-bit fields, and where its name then starts.
local OPENDIR, READDIR, NAME_OFFSET = 'opendir', 'readdir', 19
if ffi.os == 'OSX' then
  local variant = ffi.arch == 'x64' and '$INODE64' or ''
  OPENDIR, READDIR, NAME_OFFSET = OPENDIR .. variant, READDIR .. variant, 21
elseif ffi.abi('32bit') then
  READDIR = 'readdir64'
end
local UTSNAME_FIELD = ffi.os == 'OSX' and 256 or 65
local PATH_MAX = 4096

-- Private names, so that a script's own declarations of these functions cannot clash.
ffi.cdef(([[
  void *cltorch_paths_opendir(const char *) asm("%s");
  const char *cltorch_paths_readdir(void *) asm("%s");
  int cltorch_paths_closedir(void *) asm("closedir");
  int cltorch_paths_access(const char *, int) asm("access");
  int cltorch_paths_mkdir(const char *, unsigned) asm("mkdir");
  int cltorch_paths_rmdir(const char *) asm("rmdir");
  char *cltorch_paths_getcwd(char *, size_t) asm("getcwd");
  intptr_t cltorch_paths_readlink(const char *, char *, size_t) asm("readlink");
  int cltorch_paths_uname(char *) asm("uname");
  const char *cltorch_paths_strerror(int) asm("strerror");
]]):format(OPENDIR, READDIR))

local C = ffi.C
local F_OK, X_OK = 0, 1

local system = {}

local function lastError()
  local number = ffi.errno()
  return ffi.string(C.cltorch_paths_strerror(number))
end

local function outcome(status)
  if status == 0 then return true end
  return nil, lastError()
end

function system.exists(path)
  return C.cltorch_paths_access(path, F_OK) == 0
end

function system.isFolder(path)
  return path ~= '' and system.exists(path .. '/')
end

function system.isExecutable(path)
  return C.cltorch_paths_access(path, X_OK) == 0
end

function system.readLink(path)
  local buffer = ffi.new('char[?]', PATH_MAX)
  local length = C.cltorch_paths_readlink(path, buffer, PATH_MAX)
  return length > 0 and ffi.string(buffer, length) or nil
end

function system.list(path)
  local folder = C.cltorch_paths_opendir(path)
  if folder == nil then return nil, lastError() end
  local names, entry = {}, C.cltorch_paths_readdir(folder)
  while entry ~= nil do
    names[#names + 1] = ffi.string(entry + NAME_OFFSET)
    entry = C.cltorch_paths_readdir(folder)
  end
  C.cltorch_paths_closedir(folder)
  return names
end

function system.makeFolder(path)
  return outcome(C.cltorch_paths_mkdir(path, tonumber('777', 8)))
end

function system.removeFolder(path)
  return outcome(C.cltorch_paths_rmdir(path))
end

function system.currentFolder()
  local buffer = ffi.new('char[?]', PATH_MAX)
  if C.cltorch_paths_getcwd(buffer, PATH_MAX) == nil then return nil, lastError() end
  return ffi.string(buffer)
end

function system.identify()
  local fields = ffi.new('char[?]', 6 * UTSNAME_FIELD)
  C.cltorch_paths_uname(fields)
  local name, host = ffi.string(fields), ffi.string(fields + UTSNAME_FIELD)
  return name, host, ffi.string(fields + 4 * UTSNAME_FIELD)
end

return system
