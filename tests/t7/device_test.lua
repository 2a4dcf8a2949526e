-- Where tensors go when they are loaded.

local test, check = ...
local support = dofile(check.root .. '/tests/t7/support.lua')

local function classOf(prefix, device)
  local tensor = torch.deserialize(support.vector(prefix, 2, 1, 2), { device = device })
  check.equal(tensor, { 2, 3 })
  return torch.type(tensor)
end

test('a ClTensor is stored like a FloatTensor, under its own name', function()
  local tensor = torch.ClTensor { 1, 2, 3 }:narrow(1, 2, 2)
  check.equal(torch.serialize(tensor), support.vector('Cl', 2, 1, 2))
end)

test('device views stay shared', function()
  for _, format in ipairs { 'binary', 'ascii' } do
    local whole = torch.ClTensor { { 1, 2 }, { 3, 4 } }
    local copy = torch.deserialize(torch.serialize({ whole, whole[2], torch.ClTensor() }, format))
    copy[2]:fill(0)
    check.equal({ torch.type(copy[1]), copy[1] }, { 'torch.ClTensor', { { 1, 2 }, { 0, 0 } } })
    check.equal(copy[3]:dim(), 0)
  end
end)

test('the device option', function()
  for stored, default in pairs { Float = 'Float', Cl = 'Cl', Cuda = 'Cl' } do
    check.equal(classOf(stored, nil), 'torch.' .. default .. 'Tensor')
    check.equal(classOf(stored, 'host'), 'torch.FloatTensor')
    check.equal(classOf(stored, 'cl'), 'torch.ClTensor')
  end
end)

test('CUDA tensors of other types go to the device if it has the type', function()
  for _, element in ipairs { 'Byte', 'Char', 'Short', 'Int', 'Long', 'Half', 'Double' } do
    local class = 'torch.' .. element .. 'Tensor'
    local bytes = support.renamed(torch.serialize(torch.FloatTensor { 1, 2 }:type(class)), {
      [class] = 'torch.Cuda' .. element .. 'Tensor',
      ['torch.' .. element .. 'Storage'] = 'torch.Cuda' .. element .. 'Storage',
    })
    local twin = 'Cl' .. element .. 'Tensor'
    local onDevice = torch[twin] and 'torch.' .. twin or class
    for device, expected in pairs { host = class, cl = onDevice } do
      local tensor = torch.deserialize(bytes, { device = device })
      check.equal({ torch.type(tensor), tensor:float() }, { expected, { 1, 2 } })
    end
  end
end)

test("a layer's type follows its tensors", function()
  local layer = torch.class('t7test.Layer', {}).new()
  layer._type = 'torch.CudaTensor'
  local bytes = torch.serialize(layer)
  check.equal(torch.deserialize(bytes)._type, 'torch.ClTensor')
  check.equal(torch.deserialize(bytes, { device = 'host' })._type, 'torch.FloatTensor')
end)

test('without a device, device tensors load on the host', function()
  check.withFolder(function(folder)
    local code = 'assert(cltorch.getDeviceCount() == 0) print(torch.type(cltorch.load(%q)))'
    local noDrivers = 'OCL_ICD_FILENAMES= OCL_ICD_VENDORS=' .. check.quote(folder)
    for _, stored in ipairs { 'Cl', 'Cuda' } do
      check.writeFile(folder .. '/x.t7', support.vector(stored, 3, 1, 1))
      check.equal(check.script(code:format(folder .. '/x.t7'), noDrivers), 'torch.FloatTensor\n')
    end
  end)
end)
