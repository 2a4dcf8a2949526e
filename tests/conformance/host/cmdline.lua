-- torch.CmdLine: parsing, and the text it produces.

local case = ...

local function trainer()
  local cmd = torch.CmdLine()
  cmd:text('Train a model')
  cmd:text()
  cmd:option('-rate', 0.5, 'learning rate')
  cmd:option('-name', 'run', 'label')
  cmd:option('-verbose', false, 'print more')
  cmd:option('-shuffle', true, 'shuffle the data')
  cmd:option('--batch_size', 16, 'examples per step')
  return cmd
end

-- A table as sorted {key, type, value} entries.
local function entries(options)
  local list = {}
  for key, value in pairs(options) do
    list[#list + 1] = { key, type(value), value }
  end
  table.sort(list, function(a, b)
    return a[1] < b[1]
  end)
  return list
end

-- Runs fn, and returns its standard output and the status it exited with, or false.
local function capture(fn)
  local pieces, status = {}, false
  local saved = { print = print, write = io.write, stderr = io.stderr, exit = os.exit }
  io.stderr = {
    write = function(self)
      return self
    end,
  }
  function io.write(...)
    pieces[#pieces + 1] = table.concat({ ... })
  end
  function _G.print(...)
    for i = 1, select('#', ...) do
      io.write(i > 1 and '\t' or '', tostring((select(i, ...))))
    end
    io.write('\n')
  end
  function os.exit(code)
    status = code or 0
    error('exit')
  end
  local ok, message = pcall(fn)
  _G.print, io.write, io.stderr, os.exit = saved.print, saved.write, saved.stderr, saved.exit
  assert(ok or status, message)
  return table.concat(pieces), status
end

-- {name, function(t) returning the words}
local PARSES = {
  {
    'defaults',
    function()
      return {}
    end,
  },
  {
    'numbers',
    function(t)
      return { '-rate', '1e-3', '--batch_size', tostring(t.int(1, 512)) }
    end,
  },
  {
    'negative number',
    function(t)
      return { '-rate', tostring(-t.int(1, 9)) }
    end,
  },
  {
    'string of digits',
    function(t)
      return { '-name', tostring(t.int(100, 999)) }
    end,
  },
  {
    'flags invert their default',
    function()
      return { '-verbose', '-shuffle' }
    end,
  },
  {
    'repeated option',
    function()
      return { '-name', 'first', '-verbose', '-name', 'two words' }
    end,
  },
}

for _, entry in ipairs(PARSES) do
  case(entry[1], function(t)
    return entries(trainer():parse(entry[2](t)))
  end)
end

case('positional arguments', function(t)
  local cmd = trainer()
  cmd:argument('input', 'file to read')
  cmd:argument('count', 'how many')
  return entries(cmd:parse({ '-verbose', 'data.txt', tostring(t.int(1, 99)) }))
end)

case('default', function()
  return entries(trainer():default())
end)

case('string', function(t)
  local cmd, names = trainer(), {}
  local options = cmd:parse({ '-rate', tostring(t.int(2, 9)), '-name', 'other', '-verbose' })
  capture(function()
    names = { cmd:string('job', options, { name = true }), cmd:string('job', cmd:default(), {}) }
  end)
  return names
end)

case('help', function()
  return capture(function()
    trainer():parse({ [0] = 'train.lua', '-help' })
  end)
end)

case('invalid words exit', function()
  local results = {}
  for i, words in ipairs({ { '-unknown' }, { '-rate' }, { '-rate', 'fast' }, { 'stray' } }) do
    results[i] = select(
      2,
      capture(function()
        trainer():parse(words)
      end)
    )
  end
  return results
end)
