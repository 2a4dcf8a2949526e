-- Runs the other files of this folder: faults that users of similar libraries reported. A case
-- receives `dev`, which moves a host tensor, module or criterion to the device.

local test, check = ...

local folder = check.root .. '/tests/cases/'

local function dev(x)
  if not torch.isTensor(x) then require 'clnn' end
  return x:cl()
end

local names = paths.dir(folder)
table.sort(names)
for _, name in ipairs(names) do
  if name:find('%.lua$') and not name:find('_test%.lua$') then
    test(name, function()
      assert(loadfile(folder .. name))(dev)
    end)
  end
end
