local counting = {}

local family = os.getenv('CLTORCH_KERNELS') or cltorch.getDeviceProperties(1).deviceType
counting.onCpu = family:lower() == 'cpu'

-- How much a body adds to one of the statistics.
function counting.counted(name, body)
  cltorch.synchronize()
  local before = cltorch.getStats()[name]
  body()
  cltorch.synchronize()
  return cltorch.getStats()[name] - before
end

return counting
