-- MemoryFile and DiskFile: the bytes written and the values read back.

local case, shared = ...
local TYPES = shared.TYPES

local EXACT = 0

local function slurp(path)
  local file = assert(io.open(path, 'rb'))
  local bytes = file:read('*a')
  file:close()
  return bytes
end

-- Runs fn(path) on a temporary file, which is removed afterwards.
local function withPath(fn)
  local path = os.tmpname()
  local ok, results = pcall(function()
    return { fn(path) }
  end)
  os.remove(path)
  return unpack(assert(ok, results) and results)
end

-- Each is function(mode, write, read), returning the bytes written and what read returns.
local ROUND_TRIPS = {}

function ROUND_TRIPS.MemoryFile(mode, write, read)
  local file = torch.MemoryFile()
  write(file[mode](file))
  local bytes = file:storage():string():sub(1, file:position() - 1)
  file:seek(1)
  return bytes, read(file)
end

function ROUND_TRIPS.DiskFile(mode, write, read)
  return withPath(function(path)
    local output = torch.DiskFile(path, 'w')
    write(output[mode](output))
    output:close()
    local input = torch.DiskFile(path, 'r')
    local results = { read(input[mode](input)) }
    input:close()
    return slurp(path), unpack(results)
  end)
end

local function sample(t, name)
  if name == 'Float' or name == 'Double' then return t.number(-99, 99) / 3 end
  if name == 'Byte' or name == 'Char' then return t.int(48, 122) end
  return t.int(-30000, 30000) * (name == 'Long' and 2 ^ 20 or 1)
end

for _, class in ipairs({ 'MemoryFile', 'DiskFile' }) do
  for _, mode in ipairs({ 'binary', 'ascii' }) do
    local function add(name, write, read)
      case(('%s %s %s'):format(class, mode, name), function(t)
        return ROUND_TRIPS[class](mode, function(file)
          write(file, t)
        end, read)
      end, EXACT)
    end

    add('scalars', function(file, t)
      for _, name in ipairs(TYPES) do
        file['write' .. name](file, sample(t, name))
      end
      file:writeBool(true)
    end, function(file)
      local values = {}
      for i, name in ipairs(TYPES) do
        values[i] = file['read' .. name](file)
      end
      return values, file:readBool()
    end)

    add('storages', function(file, t)
      for _, name in ipairs(TYPES) do
        file['write' .. name](file, torch[name .. 'Storage']({ sample(t, name), sample(t, name) }))
      end
    end, function(file)
      local values = {}
      for i, name in ipairs(TYPES) do
        values[i] = file['read' .. name](file, 2):totable()
      end
      return values
    end)

    add('strings', function(file, t)
      file:writeString('line ' .. t.int(1, 999) .. '\n')
      file:writeString('the\nrest')
    end, function(file)
      return file:readString('*l'), file:readString('*a')
    end)

    add('objects', function(file, t)
      file:writeObject(t.host(2, 2))
      file:writeObject({ 'text', t.int(1, 99) })
    end, function(file)
      return file:readObject(), file:readObject()
    end)
  end
end

case('read into a storage', function(t)
  local target = torch.IntStorage(3)
  return ROUND_TRIPS.MemoryFile('binary', function(file)
    file:writeInt(torch.IntStorage(t.shuffled(5)))
  end, function(file)
    return file:readInt(target), target:totable(), file:position()
  end)
end)

case('noAutoSpacing', function(t)
  return ROUND_TRIPS.MemoryFile('ascii', function(file)
    file:noAutoSpacing()
    file:writeInt(t.int(1, 99))
    file:writeInt(7)
  end, function(file)
    return file:isAutoSpacing(), file:readInt()
  end)
end)

case('seek and position', function(t)
  local file, n = torch.MemoryFile():binary(), t.int(3, 9)
  file:writeShort(torch.ShortStorage(t.shuffled(n)))
  file:seek(3)
  file:writeShort(-5)
  local middle = file:position()
  file:seekEnd()
  local last = file:position()
  file:seek(1)
  return middle, last, file:readShort(n):totable()
end)

case('default modes', function()
  local file = torch.MemoryFile()
  return torch.type(file),
    file:isBinary(),
    file:isQuiet(),
    file:isAutoSpacing(),
    file:isReadable(),
    file:isWritable(),
    torch.MemoryFile('w'):isReadable()
end)

case('MemoryFile over a storage', function(t)
  local storage = torch.CharStorage():string(t.int(1, 999) .. ' 2.5\n\0')
  local file = torch.MemoryFile(storage, 'r')
  return file:readInt(), file:readDouble(), t.raises(function()
    file:writeInt(1)
  end)
end)

case('reading past the end', function(t)
  local file = torch.MemoryFile():binary()
  local loud = t.raises(function()
    return file:readInt()
  end)
  file:clearError()
  file:quiet()
  file:readInt()
  local flagged = file:hasError()
  file:clearError()
  return loud, flagged, file:hasError()
end)

case('closed file', function(t)
  local file = torch.MemoryFile()
  file:close()
  return t.raises(function()
    file:writeInt(1)
  end)
end)

case('big-endian DiskFile', function(t)
  return ROUND_TRIPS.DiskFile('binary', function(file)
    file:bigEndianEncoding()
    file:writeInt(t.int(1, 99999))
    file:writeFloat(1.5)
  end, function(file)
    file:bigEndianEncoding()
    return file:readInt(), file:readFloat()
  end)
end)

case('missing DiskFile', function(t)
  return withPath(function(path)
    local missing = path .. '.missing'
    return torch.DiskFile(missing, 'r', true) == nil,
      t.raises(function()
        return torch.DiskFile(missing, 'r')
      end),
      t.raises(function()
        return torch.load(missing)
      end)
  end)
end)

for _, format in ipairs({ 'binary', 'ascii' }) do
  case('save and load ' .. format, function(t)
    return withPath(function(path)
      torch.save(path, { t.host(t.int(2, 3), 2), 'label', t.indices(2, 99) }, format)
      return slurp(path), torch.load(path, format)
    end)
  end)
end

case('save is binary by default', function(t)
  return withPath(function(path)
    torch.save(path, t.int(1, 99))
    return slurp(path), torch.load(path)
  end)
end)
