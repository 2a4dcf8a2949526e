-- The most that the device was seen to do, by kernels that do nothing else. Each kind is tried in
-- the shape that suits a GPU and in those that suit a CPU.

local time = require 'cltorch.report.timing'

local peak = {}

-- Enough independent sums to hide the latency of a multiply-add, and few enough for 16 registers.
local SUMS = 12
local UNROLLED = 4
-- A launch grows until it takes this long, which a display's watchdog allows on any device.
local LAUNCH_SECONDS, MAX_STEPS = 0.005, 4096
-- Widths of vectors. `mad` is unfused on some CPU drivers, and `fma` is emulated on some GPUs.
local SHAPES = { { 1, 'mad' }, { 1, 'fma' }, { 4, 'mad' }, { 8, 'fma' }, { 16, 'fma' } }

local function vectorType(width)
  return width == 1 and 'float' or 'float' .. width
end

-- A kernel may allow smaller work-groups than its device does.
local function groupUpTo(size, kernel, values)
  local function fits()
    return pcall(kernel.run, kernel, values, { workgroupSize = size, numWorkgroups = 1 })
  end
  while size > 1 and not fits() do
    size = size / 2
  end
  return size
end

local function forEachSum(format)
  local parts = {}
  for i = 1, SUMS do
    parts[i] = format:gsub('#', i)
  end
  return table.concat(parts, ' ')
end

local ARITHMETIC = [[
  const size_t id = get_global_id(0);
  const VECTOR seed = ((global const VECTOR *)seeds_data)[id %% 16];
  const VECTOR a = seed * 0.5f, b = seed + 1.0f;
  %s
  for (int step = 0; step < steps; step++) { %s }
  ((global VECTOR *)out_data)[id] = %s seed;]]

local function arithmetic(width, multiplyAdd, items)
  local kernel = torch.ClKernel {
    name = 'peak_arithmetic',
    input = { seeds = 'ClTensor', steps = 'int' },
    output = { out = 'ClTensor' },
    funcs = ('typedef %s VECTOR;'):format(vectorType(width)),
    src = ARITHMETIC:format(
      forEachSum('VECTOR s# = seed * #.0f;'),
      forEachSum(('s# = %s(s#, a, b);'):format(multiplyAdd)):rep(UNROLLED),
      forEachSum('s# +')
    ),
  }
  local seeds = torch.FloatTensor():linspace(0.1, 0.9, 16 * width):cl()
  local values = { seeds = seeds, steps = 1, out = torch.ClTensor(items * width) }
  local group = groupUpTo(64, kernel, values)
  local options = { workgroupSize = group, numWorkgroups = math.floor(items / group) }
  local function run()
    kernel:run(values, options)
  end
  time.once(run)
  repeat
    values.steps = values.steps * 4
  until values.steps >= MAX_STEPS or (values.steps >= 64 and time.once(run) >= LAUNCH_SECONDS)
  local seconds = time.best(run)
  return 2 * width * SUMS * UNROLLED * values.steps * group * options.numWorkgroups / seconds
end

---@param device table its properties
---@return number flops of multiply-adds in registers, in single precision
function peak.flops(device)
  local items, best = device.maxComputeUnits * (device.deviceType == 'CPU' and 256 or 4096), 0
  for _, shape in ipairs(SHAPES) do
    local width, multiplyAdd = unpack(shape)
    if width <= 4 or device.deviceType == 'CPU' then
      best = math.max(best, arithmetic(width, multiplyAdd, items))
    end
  end
  return best
end

local STREAM = [[
  global VECTOR *x = (global VECTOR *)x_data + get_global_id(0) * RUN;
  global VECTOR *y = (global VECTOR *)y_data + get_global_id(0) * RUN;
  VECTOR sum = 0.0f;
  for (int i = 0; i < RUN; i++) { %s }
  if (any(sum < 0.0f)) y[0] = sum;]]

-- What a work-item does with each vector, and how many times the bytes of one tensor then move.
local STREAMS = {
  { 'y[i] = x[i];', 2 },
  { 'y[i] = x[i] - y[i];', 3 },
  { 'sum += x[i] + y[i] * y[i];', 2 },
}

local function stream(row, width, run, x, y)
  local kernel = torch.ClKernel {
    name = 'peak_stream',
    inout = { x = 'ClTensor', y = 'ClTensor' },
    funcs = ('typedef %s VECTOR;\n#define RUN %d'):format(vectorType(width), run),
    src = STREAM:format(row[1]),
  }
  local values = { x = x, y = y }
  local group = groupUpTo(run > 1 and 1 or 256, kernel, values)
  local groups = math.floor(x:nElement() / (width * run * group))
  local seconds = time.best(function()
    kernel:run(values, { workgroupSize = group, numWorkgroups = groups })
  end)
  return row[2] * 4 * width * run * group * groups / seconds
end

---@param device table its properties
---@param x torch.Tensor a positive vector, too long for the device's caches
---@param y torch.Tensor as long as x, and overwritten
---@return number bytes that are read and written in a second
function peak.bandwidth(device, x, y)
  local best, isCpu = 0, device.deviceType == 'CPU'
  for _, row in ipairs(STREAMS) do
    best = math.max(best, stream(row, isCpu and 16 or 4, isCpu and 4096 or 1, x, y))
  end
  return best
end

return peak
