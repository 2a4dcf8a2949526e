-- The layers of docs/architecture.md depend one way, and the page names what is really there.

local test, check = ...

local page = check.readFile(check.root .. '/docs/architecture.md')

-- The row of each Rust module in the page's table of layers.
local rows, count = {}, 0
for places in page:match('## Layers(.-)\n## '):gmatch('\n| (`src/[^|]*) |') do
  count = count + 1
  for name in places:gmatch('(%w+)[/.]r?s?`') do
    rows[name] = count
  end
end

local function sources(folder, suffix)
  local command = ("cd %s && find %s -name '*.%s'"):format(check.quote(check.root), folder, suffix)
  local list, status = check.shell(command)
  assert(status == 0 and list ~= '', 'no sources in ' .. folder)
  return list:gmatch('[^\n]+')
end

-- The top-level modules that a Rust file names, also in `use crate::{a, b::c}`.
local function modulesUsed(code)
  local names = {}
  for name in code:gmatch('crate::([%l_]+)') do
    names[name] = true
  end
  for group in code:gmatch('crate::(%b{})') do
    for name in (',' .. group:sub(2, -2):gsub('%b{}', '')):gmatch(',%s*([%l_]+)') do
      names[name] = true
    end
  end
  return names
end

test('each Rust module uses only those above it', function()
  for file in sources('src', 'rs') do
    local own, code = file:match('^src/(%w+)'), check.readFile(check.root .. '/' .. file)
    assert(rows[own] or own == 'lib', own .. ' is not in the table')
    for used in pairs(modulesUsed(code)) do
      assert(
        own == 'lib' or (rows[used] or math.huge) <= rows[own],
        ('%s uses %s'):format(file, used)
      )
    end
    assert(own == 'lua' or not code:find('mlua::'), file .. ' uses Lua')
    assert(own == 'cl' or not code:find('opencl3::'), file .. ' uses OpenCL')
  end
end)

test('each Lua module loads only those in its own row or above', function()
  local ranks, row = {}, 0
  for modules in page:gmatch('\n| (`cl[^|]*) |') do
    row = row + 1
    for name in modules:gmatch('`(.-)`') do
      local path = check.root .. '/lua/' .. name:gsub('%.', '/')
      assert(paths.dirp(path) or paths.filep(path .. '.lua'), name .. ' does not exist')
      ranks[name] = row
    end
  end
  local function rankOf(name)
    name = name:gsub('%.init$', '')
    return ranks[name:match('^%w+%.?[%w_]*')] or ranks['cltorch.' .. name:match('^%w+')]
  end
  for file in sources('lua', 'lua') do
    local own = assert(rankOf(file:sub(5, -5):gsub('/', '.')), file .. ' is not in the table')
    local code = check.readFile(check.root .. '/' .. file)
    for used in code:gmatch("\n%l[^\n]-%f[%w]require ?%(?'([%w_.]+)'") do
      assert((rankOf(used) or 0) <= own, ('%s loads %s'):format(file, used))
    end
  end
end)

test('unsafe code is only where the page says', function()
  for file in sources('src', 'rs') do
    local allowed = file:find('^src/cl/')
      or file:find('^src/lua/')
      or file:find('^src/simd/')
      or file:find('^src/host/')
      or file:find('^src/ops/.*/host')
    assert(allowed or not check.readFile(check.root .. '/' .. file):find('unsafe [{fie]'), file)
  end
end)

test('every path on the page exists', function()
  local listing = 'cd %s && find src lua kernels -type d | sed s,$,/,; find src lua kernels -type f'
  local known = check.shell(listing:format(check.quote(check.root))) .. '\n'
  for path in page:gmatch('`(%l+/[%w_./]*)`') do
    local found = check.root .. '/' .. path
    -- A path may start inside the folder that its sentence is about, as `api/` does.
    local isInner = known:find('/' .. path .. '\n', 1, true)
    assert(paths.filep(found) or paths.dirp(found) or isInner, path .. ' does not exist')
  end
end)
