-- A stream of bytes over an open Lua file: a regular file, a device or a pipe.

local ffi = require 'ffi'
local libc = require 'cltorch.libc'

local SIGPIPE, SIG_IGN = 13, ffi.cast('void *', 1)
local CHUNK = 2 ^ 20

local Disk = {}
Disk.__index = Disk

local disk = {}

---@param handle file*
---@return cltorch.Stream
function disk.open(handle)
  local offset = handle:seek('cur')
  local stream = { handle = handle, offset = offset or 0, seekable = offset ~= nil, size = 0 }
  return setmetatable(stream, Disk)
end

function Disk.refresh() end

function Disk.reserve() end

-- C requires a seek between reading and writing one file.
function Disk:turn(writing)
  if self.writing ~= nil and self.seekable then self.handle:seek('cur') end
  self.writing = writing
end

-- Measures again only when the known size falls short, as the file may have grown.
function Disk:available(wanted)
  if not self.seekable then return nil end
  if self.size - self.offset < wanted then
    self.size = self.handle:seek('end') or 0
    self.handle:seek('set', self.offset)
  end
  return math.max(0, self.size - self.offset)
end

function Disk:read(target, count)
  if self.writing ~= false then self:turn(false) end
  local got = tonumber(libc.fread(target, 1, count, self.handle))
  if got < count then libc.clearerr(self.handle) end
  self.offset = self.offset + got
  return got
end

-- In pieces, so that a false length in a pipe allocates no more than the pipe delivers.
function Disk:readString(count)
  if self.writing ~= false then self:turn(false) end
  local text = self.handle:read(math.min(count, CHUNK)) or ''
  if count > CHUNK then
    local pieces, left = { text }, count - #text
    while left > 0 and #pieces[#pieces] > 0 do
      pieces[#pieces + 1] = self.handle:read(math.min(left, CHUNK)) or ''
      left = left - #pieces[#pieces]
    end
    text = table.concat(pieces)
  end
  self.offset = self.offset + #text
  return text
end

function Disk:getByte()
  if self.writing ~= false then self:turn(false) end
  local byte = libc.getc(self.handle)
  if byte < 0 then
    libc.clearerr(self.handle)
  else
    self.offset = self.offset + 1
  end
  return byte
end

function Disk:ungetByte(byte)
  if byte < 0 then return end
  libc.ungetc(byte, self.handle)
  self.offset = self.offset - 1
end

-- Writing to a pipe that nobody reads must be an error, not the end of the process.
function Disk:survivingBrokenPipe(action, ...)
  if self.seekable or ffi.os == 'Windows' then return action(...) end
  local previous = libc.signal(SIGPIPE, SIG_IGN)
  local result, reason = action(...)
  libc.signal(SIGPIPE, previous)
  return result, reason
end

local function put(handle, source, count)
  local written = libc.fwrite(source, 1, count, handle)
  if written < count then return tonumber(written), libc.lastError() end
  return count
end

function Disk:write(source, count)
  if self.writing ~= true then self:turn(true) end
  local written, reason = self:survivingBrokenPipe(put, self.handle, source, count)
  self.offset, self.failure = self.offset + written, reason or self.failure
  return written
end

function Disk:seek(offset)
  local reached = self.handle:seek(offset and 'set' or 'end', offset or 0)
  self.offset = reached or self.offset
  return reached ~= nil
end

---@return boolean? done
---@return string? reason
function Disk:flush()
  if not self.writing then return true end
  return self:survivingBrokenPipe(self.handle.flush, self.handle)
end

function Disk:close()
  local flushed, reason = self:flush()
  local closed, closeReason = self:survivingBrokenPipe(self.handle.close, self.handle)
  -- Closing a pipe reports its command's exit status, which is no fault of the file.
  return flushed and (closed or not self.seekable), reason or closeReason
end

return disk
