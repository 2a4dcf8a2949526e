-- Writes a graph, its weights and its proof. All files are whole before any replaces an older one.

local Graph = require 'cltorch.onnx.graph'
local elements = require 'cltorch.interchange.elements'
local native = require 'cltorch.load_native'
local paths = require 'paths'
local replace = require 'cltorch.t7.replace'
local size = require 'cltorch.onnx.size'

local file = {}

local IR_VERSION, OPSET = 8, 17
local GRAPH_FIELD, INITIALIZER_FIELD, RAW_DATA_FIELD = 7, 5, 9
local LARGEST_MESSAGE = 2 ^ 31 - 1
-- Runtimes read shapes and the like before they look for external data, which they map by pages.
local SMALLEST_EXTERNAL, PAGE = 1024, 4096

-- A file is a list of strings and of tensors with their types, which knows its length in bytes.
local function append(pieces, piece)
  table.insert(pieces, piece)
  pieces.length = (pieces.length or 0) + (type(piece) == 'string' and #piece or piece.length)
  return pieces
end

local function field(pieces, number, content)
  return append(append(pieces, native.onnxFieldHead(number, content.length)), content)
end

local function rawData(entry)
  local buffer = torch[entry.type .. 'Tensor']()
  local length = size.product(entry.sizes) * buffer:elementSize()
  return { tensor = entry.tensor, buffer = buffer, length = length }
end

local function tensorMessage(entry, place)
  local head = native.onnxTensor(entry.name, Graph.ELEMENTS[entry.type], entry.sizes, place or {})
  return place and append({}, head) or field(append({}, head), RAW_DATA_FIELD, rawData(entry))
end

local function modelMessage(head, description, initializers, external)
  local graph = append({}, head)
  for _, entry in ipairs(initializers) do
    local data, place = rawData(entry), nil
    if external and data.length >= SMALLEST_EXTERNAL then
      append(external, ('\0'):rep(-external.length % PAGE))
      place = {
        { 'location', paths.basename(external.path) },
        { 'offset', ('%.0f'):format(external.length) },
        { 'length', ('%.0f'):format(data.length) },
      }
      append(external, data)
    end
    field(graph, INITIALIZER_FIELD, tensorMessage(entry, place))
  end
  return field(append({}, native.onnxModel(IR_VERSION, OPSET, description)), GRAPH_FIELD, graph)
end

local function writePieces(write, pieces)
  if type(pieces) == 'string' then return write(pieces) end
  if pieces.tensor then
    elements.write(write, pieces.tensor, pieces.buffer)
    pieces.buffer = nil
  end
  for _, piece in ipairs(pieces) do
    writePieces(write, piece)
  end
end

local function writeAll(files, position)
  local pieces = files[position]
  if not pieces then return end
  replace(pieces.path, function(handle)
    local function check(done, reason)
      if not done then error(('cannot write <%s>: %s'):format(pieces.path, reason), 0) end
    end
    writePieces(function(bytes)
      check(handle:write(bytes))
    end, pieces)
    check(handle:flush())
    writeAll(files, position + 1)
  end)
end

-- ONNX's layout has one model in a folder, so only that one takes the plain name.
local function proofFolder(path)
  local folder, name = path:match('^(.-)([^/\\]*)$')
  return folder
    .. (name == 'model.onnx' and '' or name:gsub('%.onnx$', '') .. '_')
    .. 'test_data_set_0'
end

local function declarations(ports)
  local list = {}
  for i, port in ipairs(ports) do
    list[i] = { port.name, Graph.ELEMENTS[port.element], port.shape }
  end
  return list
end

---@param path string
---@param graph cltorch.onnx.Graph
---@param ports {input: table[], output: table[]} each with its `shape` and its proof's `tensor`
---@param description string
---@param isExternal? boolean whether to keep the weights apart, even if they would fit
---@return string proof the folder
---@return string? data the file of weights, if they are apart
function file.write(path, graph, ports, description, isExternal)
  local name = paths.basename(path, '.onnx')
  local head =
    native.onnxGraph(name, graph.nodes, declarations(ports.input), declarations(ports.output))
  local files, external = { modelMessage(head, description, graph.initializers) }, nil
  if isExternal or files[1].length > LARGEST_MESSAGE then
    external = { path = path .. '.data', length = 0 }
    files = { modelMessage(head, description, graph.initializers, external), external }
  end
  files[1].path = path

  local folder, written = proofFolder(path), {}
  for role, list in pairs(ports) do
    for i, port in ipairs(list) do
      local entry = { name = port.name, type = port.element, tensor = port.tensor }
      entry.sizes = port.tensor:size():totable()
      table.insert(files, tensorMessage(entry))
      files[#files].path = ('%s/%s_%d.pb'):format(folder, role, i - 1)
      written[paths.basename(files[#files].path)] = true
    end
  end
  local isNew = paths.dirp(paths.dirname(path)) and not paths.dirp(folder) and paths.mkdir(folder)
  local done, message = pcall(writeAll, files, 1)
  if not done then
    if isNew then paths.rmall(folder, 'yes') end
    error(message, 0)
  end
  for old in paths.files(folder, '^%l+put_%d+%.pb$') do
    if not written[old] then os.remove(folder .. '/' .. old) end
  end
  return folder, external and external.path
end

return file
