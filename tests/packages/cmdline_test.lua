local test, check = ...

local DECLARE = [[
  local cmd = torch.CmdLine()
  cmd:text('Fits a curve')
  cmd:argument('points', 'how many', 'number')
  cmd:option('-step', 0.1, 'step size')
  cmd:option('--title', 'none')
  cmd:option('-plot', true, 'draw it')
]]
local declare = assert(loadstring(DECLARE .. 'return cmd'))

local function parseInChild(words)
  return check.script(DECLARE .. ("cmd:parse({ [0] = 'fit.lua', %s })"):format(words))
end

test('parses options and arguments', function()
  check.equal(declare():default(), { step = 0.1, title = 'none', plot = true })
  local values = declare():parse({ '-step', '-2e1', '-plot', '8', '--title', '-h', '-plot' })
  check.equal(values, { step = -20, title = '-h', plot = false, points = 8 })
end)

test('-help prints the usage and exits with 0', function()
  local expected = {
    'Usage: fit.lua [options] <points>',
    'Fits a curve',
    '  <points> how many',
    '  -step    step size [0.1]',
    '  --title  [none]',
    '  -plot    draw it [true]\n',
  }
  check.equal({ parseInChild("'-help'") }, { table.concat(expected, '\n'), 0 })
end)

test('a bad command line gets its cause, the usage and status 1', function()
  local causes = {
    [''] = 'not enough arguments: <points> is missing',
    ["'1', '2'"] = 'invalid argument: 2',
    ["'1', '-step'"] = 'missing argument for option %-step',
    ["'1', '-step', 'big'"] = "invalid type for option %-step: 'big' is not a number",
  }
  for words, cause in pairs(causes) do
    local output, status = parseInChild(words)
    check.matches(output, '^' .. cause .. '\n\nUsage: ')
    check.equal(status, 1)
  end
end)

test('bad declarations are errors', function()
  local cmd = torch.CmdLine()
  check.raises('option %-a has no default', cmd.option, cmd, '-a')
  check.raises('number default, not a string', cmd.option, cmd, '-a', 1, 'help', 'string')
end)

test('string names a run by what changed', function()
  local cmd = declare()
  local values = cmd:parse({ '3', '-step', '2', '-plot' })
  check.equal(cmd:string('fit', values, {}), 'fit,points=3,plot=f,step=2')
  check.equal(cmd:string('fit', values, { points = true, step = true }), 'fit,plot=f')
end)

test('log copies print to a file, with times', function()
  check.withFolder(function(folder)
    local code = "cmd:addTime('fit', 'T') cmd:log(%q, { a = 1 }) cmd:silent() print('quiet', 2)"
    local output = check.script(DECLARE .. code:format(folder .. '/log'))
    check.matches(output, '^%[program started on .*\na\t1\n%[%-+%]\n$')
    check.matches(check.readFile(folder .. '/log'), '\nT%[fit%]: a 1\n.*\nT%[fit%]: quiet 2\n$')
  end)
end)

test('a subclass can read options in its own way', function()
  local Explicit, parent = torch.class('cmdlinetest.Explicit', 'torch.CmdLine', {})
  function Explicit:__readOption__(values, words, position)
    if words[position] ~= '-deep' then
      return parent.__readOption__(self, values, words, position)
    end
    values.deep = words[position + 1] == 'yes'
    return 2
  end
  local cmd = Explicit.new()
  cmd:option('-deep', false)
  cmd:option('-rate', 1)
  check.equal(cmd:parse({ '-deep', 'yes', '-rate', '3' }), { deep = true, rate = 3 })
end)
