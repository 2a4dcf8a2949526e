-- The kernels in kernels/, for checks that must reach them all.

local check = ...

local kernels = {}

-- Those that a family has no use for.
local UNUSED = {
  cpu = {
    'scatter_sorted',
    'class_nll',
    'add_parts',
    'bundle',
    'team_chain',
    'pool',
    'winograd_to_points',
    'winograd_from_points',
  },
  gpu = {
    'chain',
    'lstm',
    'route',
    'sort_few',
    'sort_rows',
    'winograd',
    'winograd_filters',
    'winograd_gradient',
  },
}

---@param family 'cpu'|'gpu'
---@return table<string, string> files by the kernel's name
function kernels.of(family)
  local files = {}
  local found = check.shell('find ' .. check.quote(check.root .. '/kernels') .. ' -type f')
  for file in found:gmatch('[^\n]+') do
    for name in check.readFile(file):gmatch('kernel void ([%w_]+)') do
      files[name] = file
    end
  end
  assert(files.elementwise, 'no kernels were found')
  for _, name in ipairs(UNUSED[family]) do
    files[name] = nil
  end
  return files
end

return kernels
