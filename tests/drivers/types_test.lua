-- A device without cl_khr_fp64 or cl_khr_fp16.

local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)

test('without doubles, each way to them is a clear error, and the other types work', function()
  local output = fake.succeeds(
    'FAKE_DEVICE=laptop',
    [[
      require 'clnn'
      assert(cltorch.getDeviceProperties().hasDouble == false)
      local host, layer = torch.Tensor { 3, 1, 2 }, nn.Linear(3, 1)
      for _, attempt in ipairs {
        function() return torch.ClDoubleTensor(2) end,
        function() return torch.ClDoubleStorage(2) end,
        function() return host:clDouble() end,
        function() return host:cl():clDouble() end,
        function() return layer:clDouble() end,
      } do print(select(2, pcall(attempt))) end
      assert(layer:forward(host):type() == 'torch.DoubleTensor')

      for _, method in ipairs { 'clByte', 'clLong', 'clHalf' } do
        local x = host[method](host)
        assert(x:mul(2):sum() == 12 and x:mean() == 4 and x:double()[1] == 6)
      end
    ]]
  )
  check.equal(select(2, output:gsub('Laptop GPU of 2012[^\n]*cl_khr_fp64', '')), 5)
end)
