-- nn.DataParallelTable in a .t7 file. As in cunn, the list of devices comes first, and the fields
-- after it hold the first replica alone. Version 1 has only fields, with every replica.

local aliases = require('cltorch.t7.classes').aliases
local container = require('cltorch.nn.container')

local Container = torch.getmetatable('nn.Container')

local stored = { VERSION = 3, FIRST_WITH_DEVICES = 2 }

-- What cunn keeps for its own transfers.
local CUNN_FIELDS = 'impl flattenedParams inputGpu outputGpu gradInputGpu gradOutputGpu buffer'
  .. ' typeStr usenccl needsSync maxUsedGpu'

---Makes cunn's class names readable, with those of its `impl`, which is then dropped.
---@param nameIsTaken boolean whether they must stay undefined, so that only our reader knows them
function stored.register(nameIsTaken)
  aliases['nn.DataParallelTable'] = { class = 'clnn.DataParallelTable' }
  for _, name in ipairs({ 'nn.DataParallelTable.Basic', 'nn.DataParallelTable.Threads' }) do
    aliases[name] = { class = 'nn.Module' }
    if not nameIsTaken then torch.class(name, {}) end
  end
end

---@param self nn.DataParallelTable
---@param file table
function stored.write(self, file)
  file:writeObject(self.gpuAssignments)
  local fields = {}
  for field, value in pairs(self) do
    if type(field) ~= 'number' and field ~= 'gpuAssignments' then fields[field] = value end
  end
  file:writeObject(fields)
end

---@param self nn.DataParallelTable
---@param file table
---@param version integer
---@param deviceCount? integer replaces the stored devices with the first so many
function stored.read(self, file, version, deviceCount)
  local listed = version >= stored.FIRST_WITH_DEVICES and file:readObject()
  Container.read(self, file)
  self.gpuAssignments, self.dimension = listed or self.gpuAssignments or {}, self.dimension or 1
  if deviceCount then self.gpuAssignments = torch.range(1, deviceCount):totable() end
  self.modules = { self.modules[1] }
  for field in CUNN_FIELDS:gmatch('%S+') do
    self[field] = nil
  end
  container.recount(self)
end

return stored
