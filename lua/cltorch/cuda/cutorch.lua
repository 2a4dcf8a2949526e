-- cutorch's functions over cltorch's devices.

local cltorch = require 'cltorch'

cutorch = {
  hasHalf = true,
  magma = false,
  getDevice = cltorch.getDevice,
  getDeviceCount = cltorch.getDeviceCount,
  getMemoryUsage = cltorch.getMemoryUsage,
  setDevice = cltorch.setDevice,
  test = cltorch.test,
  withDevice = cltorch.withDevice,
}

local function forEach(names, fn)
  for name in names:gmatch('%S+') do
    cutorch[name] = fn
  end
end

local function constant(value)
  return function()
    return value
  end
end

local function synchronize()
  cltorch.synchronize()
end

forEach('synchronize synchronizeAll streamSynchronize deviceReset', synchronize)
forEach('hasHalfInstructions hasFastHalfInstructions isManaged', constant(false))
forEach('getPeerToPeerAccess getKernelPeerToPeerAccess', constant(false))
forEach('getDriverVersion getRuntimeVersion', constant(0))
forEach('isCachingAllocatorEnabled', constant(true))

-- A device has one queue, so work is already in the order that these ask for.
forEach('streamWaitFor streamWaitForMultiDevice streamBarrier streamBarrierMultiDevice', constant())
-- Hints about memory, which cltorch manages itself.
forEach('setHeapTracking setPeerToPeerAccess setKernelPeerToPeerAccess', constant())

-- Streams and BLAS handles are only numbers that a script gets back.
for noun, first in pairs { Stream = 0, BlasHandle = 1 } do
  local count, current = first, first
  cutorch['reserve' .. noun .. 's'] = function(wanted)
    count = math.max(count, wanted)
  end
  cutorch['getNum' .. noun .. 's'] = function()
    return count
  end
  cutorch['get' .. noun] = function()
    return current
  end
  cutorch['set' .. noun] = function(number)
    if type(number) ~= 'number' or number < first or number > count then
      error(('%s %s is not reserved'):format(noun, tostring(number)), 2)
    end
    current = number
  end
end

function cutorch.setDefaultStream()
  cutorch.setStream(0)
end

---@return {waitOn: function}
function cutorch.Event()
  return { waitOn = constant() }
end

-- The host and all devices share one random stream.
for name, shared in pairs {
  getRNGState = 'getRNGState',
  initialSeed = 'initialSeed',
  seed = 'seed',
  seedAll = 'seed',
} do
  cutorch[name] = function()
    return torch[shared]()
  end
end

forEach('manualSeed manualSeedAll', cltorch.manualSeed)

---@param state torch.Tensor from `getRNGState`
function cutorch.setRNGState(state)
  torch.setRNGState(state)
end

for _, word in ipairs { '', 'Byte', 'Char', 'Short', 'Int', 'Long', 'Half', 'Float', 'Double' } do
  cutorch['createCudaHost' .. word .. 'Tensor'] = function(...)
    return torch[(word == '' and 'Float' or word) .. 'Tensor'](...)
  end
end

---cltorch's properties, and those of CUDA's that OpenCL has too.
---@param device? integer
---@return table
function cutorch.getDeviceProperties(device)
  local properties = cltorch.getDeviceProperties(device)
  properties.freeGlobalMem, properties.totalGlobalMem = cltorch.getMemoryUsage(device)
  properties.name = properties.deviceName
  properties.clockRate = properties.maxClockFrequency * 1000
  properties.multiProcessorCount = properties.maxComputeUnits
  properties.maxThreadsPerBlock = properties.maxWorkGroupSize
  properties.sharedMemPerBlock = properties.localMemSizeKB * 1024
  properties.major, properties.minor = 0, 0
  return properties
end

return cutorch
