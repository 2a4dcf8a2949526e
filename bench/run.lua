-- Times cltorch beside its peers, interleaved in one run:  make bench

local root = arg[0]:match('^(.*[/\\])') or './'
local measure = dofile(root .. 'measure.lua')

local device = cltorch.getDeviceProperties(cltorch.getDevice())
print(('Device: %s (%s)'):format(device.deviceName, device.platformVersion))
print("Each ratio is our speed over the peer's: the median of the rounds, and their range.\n")

for _, topic in ipairs { 'matmul' } do
  assert(loadfile(root .. topic .. '.lua'))(measure)
end
