-- Torch7 programs use Lua 5.2's extensions. Where LuaJIT lacks them, clth supplies or explains.

local test, check = ...

local hasExtensions = require('cltorch.torch.lua52').native
local CURE = 'Run `clth %-%-build%-luajit`'

local function runFile(code, words)
  local output, status
  check.withFolder(function(folder)
    check.writeFile(folder .. '/main.lua', code)
    local command = 'cd %s && %s %s </dev/null'
    output, status =
      check.shell(command:format(check.quote(folder), check.clth, words or 'main.lua'))
  end)
  return output, status
end

test('clth prefers the LuaJIT that the set-up built', function()
  local isBuilt = paths.filep(check.root .. '/build/luajit/bin/luajit')
  if not isBuilt then check.skip('clth --build-luajit has not been run') end
  local code = [[print(#setmetatable({}, { __len = function() return 7 end }),
    type(require 'lfs'), type(require 'pl.utils'), type(require 'jit.v'))]]
  check.equal(check.script(code, 'CLTORCH_LUAJIT='), '7\ttable\ttable\ttable\n')

  code =
    [[local t = {} for i = 1, 50 do t['key' .. i] = i end for _, i in pairs(t) do print(i) end]]
  check.equal(check.script(code, 'CLTORCH_LUAJIT='), (check.script(code, 'CLTORCH_LUAJIT=')))
end)

test("the library has Lua 5.2's functions", function()
  -- luacheck: push ignore 113 143
  local packed = table.pack(1, nil, 3, nil)
  check.equal({ packed.n, select(3, table.unpack(packed, 1, 3)) }, { 4, 3 })
  check.equal({ rawlen({ 4, 5 }), package.searchers == package.loaders }, { 2, true })
  check.raises('table expected, got number', rawlen, 3)
  local object, value = newproxy(), {}
  debug.setuservalue(object, value)
  assert(debug.getuservalue(object) == value)
  -- luacheck: pop
end)

test("os.execute stays the interpreter's own, so a script can keep its 5.1 results", function()
  check.equal({ os.execute('exit 3') }, hasExtensions and { nil, 'exit', 3 } or { 3 * 256 })
end)

test('pairs and ipairs follow their metamethods', function()
  local proxy = setmetatable({ 'hidden' }, {
    __pairs = function()
      return next, { key = 1 }
    end,
    __ipairs = function()
      return ipairs({ 'shown' })
    end,
  })
  local seen = {}
  for _, iterate in ipairs({ pairs, ipairs }) do
    for key, value in iterate(proxy) do
      table.insert(seen, key .. '=' .. value)
    end
  end
  check.equal(seen, { 'key=1', '1=shown' })
  check.matches(check.script('pairs(nil)'), "line%):1: bad argument #1 to 'pairs'")
end)

for name, code in pairs({
  ['a class with __len__'] = [[local Shelf = torch.class('Shelf')
    function Shelf:__len__() return 3 end
    _G.Shelf() print(#_G.Shelf())]],
  ['a subclass that inherits __len__'] = [[local Shelf = torch.class('Shelf')
    function Shelf:__len__() return 3 end
    torch.class('Rack', 'Shelf') print(#Rack())]],
  ['a metatable with __len'] = [[local function make()
    return setmetatable({}, { __len = function() return 3 end })
    end make() print(#make())]],
}) do
  test(('# on %s is right, or warns once'):format(name), function()
    local warning = '^main%.lua:2: warning: [^\n]*__len[^\n]*\n' .. CURE .. '[^\n]*\n0\n$'
    check.matches(runFile(code), hasExtensions and '^3\n$' or warning)
  end)
end

test("our own classes and Penlight's raise no warning", function()
  check.equal(check.script("require 'nn' nn.Sequential() Set({ 1 }) torch.CmdLine()"), '')
end)

for name, code in pairs({
  ['a call whose bracket opens the next line'] = 'print\n  (42)',
  ['an empty statement'] = 'print(42);;',
  ['a statement after break'] = 'while true do\n  break -- early\n  print(0)\nend\nprint(42)',
}) do
  test(name .. ' runs, or is explained', function()
    for _, words in ipairs({ 'main.lua', '-l main -e ""', [[-e 'dofile "main.lua"']] }) do
      local output, status = runFile(code, words)
      check.matches(output, hasExtensions and '^42\n$' or 'main%.lua:%d+:[^\n]*\n[^\n]*' .. CURE)
      check.equal(status, hasExtensions and 0 or 1)
    end
  end)
end

test('another syntax error is not blamed on the LuaJIT', function()
  local output = runFile('while true do\n  print(0)\nelse\nend')
  check.matches(output, "^clth: main%.lua:3: 'end' expected[^\n]*\n$")
end)

test('a loop over pairs is never cut short by the JIT', function()
  local output = check.script([[
    local rows = {}
    for name in ('north south east west'):gmatch('%a+') do rows[name] = { 2, 4, 6, 8 } end
    local function total()
      local sum = 0
      for _, row in pairs(rows) do
        for _, cell in pairs(row) do sum = sum + cell end
      end
      return sum
    end
    local wrong = 0
    for _ = 1, 1e5 do
      wrong = wrong + (coroutine.wrap(total)() == 80 and 0 or 1)
    end
    io.write(wrong)]])
  check.equal(output, '0')
end)
