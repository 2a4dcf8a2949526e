local test, check = ...

local function counted(name, body)
  local before = cltorch.getStats()[name]
  body()
  return cltorch.getStats()[name] - before
end

local MIX = 'x = 100 * x + 10 * y + *in2'

test('apply_on_gpu takes statements, either name of x, and return', function()
  local x = torch.ClTensor { 1, -2, 3 }
  local code = 'if (x < 0) return;\nfloat4 real = (float4)(x);\n*out = real.x * x // square'
  assert(rawequal(x:apply_on_gpu(code), x))
  check.equal(x, { 1, -2, 9 })
  check.equal(torch.ClTensor():apply_on_gpu(code):nElement(), 0)
end)

test('maps take any strides and shapes of equal count', function()
  local function seven(t)
    return t:view(2, 2, 2, 2, 2, 2, 2):permute(7, 6, 5, 4, 3, 2, 1)
  end
  -- stylua: ignore
  local cases = {
    function(x, y, z) return x, y, z end,
    function(x, y, z) return x:t(), y, z:view(-1) end,
    function(x, y, z) return x:narrow(2, 2, 3), y:t():sub(1, 3), z:narrow(2, 1, 1):expand(8, 3) end,
    function(x, y) return x[{ { 2, 8 } }], x[{ { 1, 7 } }], y[{ { 1, 7 } }] end,
    function(x) return x, x, x end,
    function(x, y, z) return seven(x), y, z end,
  }
  for _, views in ipairs(cases) do
    local host, device = {}, {}
    for i = 1, 3 do
      host[i] = torch.FloatTensor(8, 16):random(9)
      device[i] = host[i]:cl()
    end
    local x, y, z = views(unpack(host))
    x:copy(x * 100 + y:clone():view(x:size()) * 10 + z:clone():view(x:size()))
    x, y, z = views(unpack(device))
    x:map2_on_gpu(y, z, MIX)
    check.equal(device, host)
  end
end)

test('a map covers many elements, in order with other operations, and is built once', function()
  local x = torch.ClTensor(100003):fill(1)
  local y = torch.range(1, 100003):cl()
  x:map_on_gpu(y, 'x += y')
  local compiles = counted('compiles', function()
    x:apply2_on_gpu(y, 'x += y')
  end)
  check.equal(compiles, 0)
  assert(x:float():equal(y:float() * 2 + 1))
  check.equal(torch.ClTensor({ 1 }):apply3_on_gpu(y[{ { 2 } }], y[{ { 3 } }], MIX), { 123 })
end)

test('maps refuse bad operands and bad code', function()
  local x = torch.ClTensor { 1, 2 }
  check.raises('inconsistent tensor size', x.map_on_gpu, x, torch.ClTensor(3), 'x += y')
  check.raises('expected a torch.ClTensor', x:float().apply_on_gpu, x:float(), 'x = 1')
  check.raises('one cell', x.apply_on_gpu, torch.ClTensor(1):expand(3), 'x += 1')
  check.raises('zero byte', x.apply_on_gpu, x, 'x = 1;\0')
  check.raises("code:2: [^\n]*'y'$", x.apply_on_gpu, x, 'x = 1;\nx = y')
  check.raises('code:1: ', x.apply_on_gpu, x, 'if (x) {')
  check.equal(x, { 1, 2 })
end)

local function newKernel()
  return torch.ClKernel {
    name = 'combine',
    inputs = { n = 'int', shift = 'int', scale = 'float', a = 'ClTensor' },
    output = { sizes = 'torch.ClTensor' },
    inout = { b = 'torch.ClTensor' },
    funcs = 'float twice(float x) { return 2 * x; }',
    src = [=[
      const int i = get_global_id(0);
      const int cell = a_info->offset + i * a_info->strides[0];
      if (i < n) b_data[i] += shift + scale * twice(a_data[cell]);
      if (i == 0) {
        sizes_data[0] = get_global_size(0);
        sizes_data[1] = a_info->sizes[0] * 10 + a_info->dims;
      }
    ]=],
  }
end

local function newValues()
  local a = torch.ClTensor({ { 1, 2 }, { 3, 4 }, { 5, 6 } }):select(2, 2)
  local b = torch.ClTensor(3):fill(10)
  return { n = 3, shift = -1, scale = 0.25, a = a, b = b, sizes = torch.ClTensor(2) }
end

test('a ClKernel takes each kind of argument and option', function()
  local kernel, values = newKernel(), newValues()
  check.equal(torch.type(kernel), 'torch.ClKernel')
  kernel:run(values)
  check.equal({ values.b, values.sizes }, { { 10, 11, 12 }, { 64, 31 } })
  kernel:run(values, { numWorkgroups = 2 })
  check.equal({ values.b, values.sizes }, { { 10, 12, 14 }, { 128, 31 } })
  kernel:run(values, { workgroupSize = 2 })
  check.equal(values.sizes[1], 4)
  check.equal(counted('compiles', newKernel), 0)
  check.matches(kernel:getRawKernel(), '^%s*const int i')
  check.matches(kernel:getRenderedKernel(), 'kernel void combine%(')
end)

test('a ClKernel prints both sources', function()
  local output =
    check.script [[torch.ClKernel({ output = { y = 'ClTensor' }, src = 'y_data[0] = 1;' }):print()]]
  check.matches(
    output,
    '^Original source\n=+\ny_data%[0%] = 1;\n\nGenerated source\n=+\n.*user_kernel'
  )
end)

test('a ClKernel refuses bad runs', function()
  local kernel = newKernel()
  local function refuses(pattern, name, value, options)
    local values = newValues()
    values[name] = value
    check.raises(pattern, kernel.run, kernel, values, options)
  end
  refuses('n must be a number, got nil', 'n', nil)
  refuses('not an int', 'n', 2 ^ 31)
  refuses('a must be a torch.ClTensor', 'a', torch.FloatTensor(3))
  refuses('b is empty', 'b', torch.ClTensor())
  refuses("unknown option 'size'", 'n', 3, { size = 1 })
  refuses('workgroupSize 1000000 out of range', 'n', 3, { workgroupSize = 1e6 })
  refuses('numWorkgroups 0 out of range', 'n', 3, { numWorkgroups = 0 })
end)

test('a ClKernel refuses bad definitions, at their own lines', function()
  local y = { y = 'ClTensor' }
  for pattern, definition in pairs {
    ['src is missing'] = { output = y },
    ["unknown field 'source'"] = { output = y, source = ';' },
    ['only be an input'] = { output = { n = 'int' }, src = ';' },
    ["type 'double'"] = { output = y, input = { n = 'double' }, src = ';' },
    ['declared twice'] = { output = y, input = y, src = ';' },
    ['not a valid name'] = { output = { 'ClTensor' }, src = ';' },
    ['at least one tensor'] = { input = y, src = ';' },
    ["src:3: [^\n]*'w'$"] = { output = y, funcs = '\n\n\n\n', src = '\n\ny_data[0] = w;' },
    ["funcs:2: [^\n]*'v'$"] = { output = y, funcs = '\nfloat f() { return v; }', src = ';' },
  } do
    check.raises(pattern, torch.ClKernel, definition)
  end
end)
