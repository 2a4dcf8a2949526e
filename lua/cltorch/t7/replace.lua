-- Replaces a file so that it is either whole and new, or untouched.

local bit = require 'bit'
local ffi = require 'ffi'
local libc = require 'cltorch.libc'

local POSIX = ffi.os ~= 'Windows'
local S_IFMT, S_IFREG, PERMISSIONS = 0xf000, 0x8000, 0x1ff
local W_OK, EEXIST = 2, 17
local AT_FDCWD, STATX_BASIC_STATS = -100, 0x7ff
local MOVEFILE_REPLACE_EXISTING = 1
local MOST_LINKS, LONGEST_LINK = 40, 4096

local function statx(path, record)
  return libc.statx(AT_FDCWD, path, 0, STATX_BASIC_STATS, record)
end

local function stat(path, record)
  return libc.stat(path, record)
end

-- The call that describes a file, and the byte offsets of three fields in its answer.
local STATUS = ({
  Linux = { call = statx, mode = 28, owner = 20, group = 24 },
  OSX = { call = stat, mode = 4, owner = 16, group = 20 },
  Windows = { call = stat, mode = 6 },
})[ffi.os]

-- Returns nil for a missing file, and where the system cannot tell.
local function describe(path)
  local record = ffi.new('uint64_t[64]')
  local called, result = pcall(STATUS and STATUS.call, path, record)
  if not called or result ~= 0 then return nil end
  local halves, words = ffi.cast('uint16_t *', record), ffi.cast('uint32_t *', record)
  local status = { mode = halves[STATUS.mode / 2], record = record }
  if STATUS.owner then
    status.owner, status.group = words[STATUS.owner / 4], words[STATUS.group / 4]
  end
  return status
end

local function split(path)
  local folder = path:match(POSIX and '^.*/' or '^.*[/\\]') or ''
  return folder, path:sub(#folder + 1)
end

-- Such a name stands for an open descriptor, whatever file is behind it.
local function isDescriptor(path)
  return path:find('^/dev/fd/') or path:find('^/dev/std%l+$') or path:find('^/proc/.*/fd/%d+$')
end

-- Follows links by hand, as the last may point to a file that does not exist yet.
local function followLinks(path)
  local buffer = ffi.new('char[?]', LONGEST_LINK)
  for _ = 1, MOST_LINKS do
    local length = POSIX and not isDescriptor(path) and libc.readlink(path, buffer, LONGEST_LINK)
    if not length or length < 0 then return path end
    local target = ffi.string(buffer, length)
    path = target:find('^/') and target or split(path) .. target
  end
  return nil
end

local function isSpecial(path, status)
  if isDescriptor(path) then return true end
  if status then return bit.band(status.mode, S_IFMT) ~= S_IFREG end
  return path:find('^/dev/[^/]*$') ~= nil
end

local function createBeside(path)
  local folder, name = split(path)
  local reason
  for attempt = 1, 1000 do
    local temporary = ('%s.%s.%d-%d.tmp'):format(folder, name:sub(1, 100), libc.getpid(), attempt)
    local handle, message, code = io.open(temporary, POSIX and 'wbx' or 'wb')
    if handle then return handle, temporary end
    reason = message:sub(#temporary + #': ' + 1)
    if code ~= EEXIST then break end
  end
  return nil, reason
end

-- Best effort: some file systems have no owners or permissions.
local function copyAccess(handle, status)
  if not (status and status.owner) then return end
  local descriptor = libc.fileno(handle)
  if libc.fchown(descriptor, status.owner, status.group) ~= 0 then
    libc.fchown(descriptor, 0xffffffff, status.group)
  end
  libc.fchmod(descriptor, bit.band(status.mode, PERMISSIONS))
end

local function rename(from, to)
  if POSIX then return os.rename(from, to) end
  return libc.MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING) ~= 0, 'the file is in use'
end

local EINVAL, ENOTSUP = 22, ffi.os == 'Linux' and 95 or 45

-- Without this, a power cut soon after the rename could leave an empty file.
local function synchronise(handle)
  if libc.fsync(libc.fileno(handle)) == 0 then return true end
  local code = ffi.errno()
  return code == EINVAL or code == ENOTSUP, libc.lastError()
end

local STANDARD = { ['/dev/stdout'] = io.stdout, ['/dev/stderr'] = io.stderr }

---Calls `fill(handle)`, which writes and flushes the new contents of `path`, or raises. A device, a
---FIFO or a descriptor has no previous contents to protect, and is written directly.
---@param path string
---@param fill fun(handle: file*)
local function replace(path, fill)
  local function check(done, reason)
    if not done then error(('cannot write <%s>: %s'):format(path, reason), 0) end
  end

  if STANDARD[path] then return fill(STANDARD[path]) end
  local target = followLinks(path)
  check(target, 'too many levels of symbolic links')
  local status = describe(target)

  if isSpecial(target, status) then
    local handle, reason = io.open(target, 'wb')
    check(handle, reason)
    local done, message = pcall(fill, handle)
    handle:close()
    if not done then error(message, 0) end
    return
  end

  if status and libc.access(target, W_OK) ~= 0 then check(false, libc.lastError()) end
  local handle, temporary = createBeside(target)
  check(handle, temporary)
  local done, message = pcall(function()
    copyAccess(handle, status)
    fill(handle)
    check(synchronise(handle))
    check(handle:close())
    check(rename(temporary, target))
  end)
  if done then return end
  if io.type(handle) == 'file' then handle:close() end
  os.remove(temporary)
  error(message, 0)
end

return replace
