-- clth's options: one row each, from which the parser and the help text are made.

---@class cltorch.LauncherOption
---@field names string[]
---@field values? string[] names of the words that follow the option
---@field rest? string name of all the remaining words, which the option takes as its values
---@field help string
---@field step? fun(...: string): function?, string? gives code to run before the script, in
---command-line order, or nil and a message
---@field command? fun(...: string): integer replaces the script, and gives the exit status. It
---runs before cltorch is loaded, so it works where loading fails.
---@field report? fun(settings: table, ...: string): string replaces the script, after the steps,
---and gives the text to print
---@field setting? string the key of its values in the settings
---@field program? boolean with this option, standard input is not read as a script
---@field interactive? boolean enters the REPL at the end

---@class cltorch.CommandLine
---@field given {row: cltorch.LauncherOption, values: string[]}[]
---@field settings table<string, string[]>
---@field script integer position of the script among the words; past the end if there is none

local options = {}

---@type cltorch.LauncherOption[]
local ROWS = {
  {
    names = { '-e' },
    values = { 'CODE' },
    help = 'run Lua code',
    program = true,
    step = function(code)
      return loadstring(code, '=(command line)')
    end,
  },
  {
    names = { '-l' },
    values = { 'NAME' },
    help = 'require a module',
    step = function(name)
      return loadstring(('require %q'):format(name), '=(command line)')
    end,
  },
  {
    names = { '-i', '--interactive' },
    help = 'enter the REPL after the script',
    interactive = true,
  },
  {
    names = { '-g', '--globals' },
    help = 'warn of new and undeclared globals',
    step = function()
      return require('cltorch.launcher.globals').monitor
    end,
  },
  {
    names = { '-gg', '--gglobals' },
    help = 'make new and undeclared globals errors',
    step = function()
      return function()
        require('cltorch.launcher.globals').monitor(true)
      end
    end,
  },
  {
    names = { '--devices' },
    help = 'list the OpenCL devices',
    command = function()
      return require('cltorch.doctor').listDevices() and 0 or 1
    end,
  },
  {
    names = { '--doctor' },
    help = 'examine the installation, and try every device',
    command = function()
      return require('cltorch.doctor').run() and 0 or 1
    end,
  },
  {
    names = { '--report' },
    rest = '[FILE]',
    help = 'write the doctor, the self-test and a benchmark into a Markdown file',
    command = function(path, extra)
      local stray = extra or (path and path:match('^%-.*'))
      if stray then error(("--report takes one file's name, and not '%s'"):format(stray), 0) end
      return require('cltorch.report').write(path) and 0 or 1
    end,
  },
  {
    names = { '--tune' },
    help = 'find the fastest matrix kernels for the device',
    program = true,
    step = function()
      return require('cltorch.tune')
    end,
  },
  {
    names = { '--cuda-as-cl' },
    help = 'run cutorch, cunn and cudnn code on OpenCL',
    step = function()
      return require('cltorch.cuda').install
    end,
  },
  {
    names = { '--convert' },
    values = { 'FROM', 'TO' },
    help = 'export a network to .onnx, or convert .t7, .safetensors, .npz and .npy',
    report = function(settings, from, to)
      return require('cltorch.interchange.convert')(from, to, settings)
    end,
  },
  {
    names = { '--input' },
    values = { 'SIZES' },
    help = 'with --convert: the sizes of a sample, as in 1x3x224x224, or its file',
    setting = 'input',
  },
  {
    names = { '--field' },
    values = { 'NAME' },
    help = 'with --convert: the part of the file to take, as in protos.rnn',
    setting = 'field',
  },
  {
    names = { '--fixed' },
    help = "with --convert: let no size differ from the sample's",
    setting = 'fixed',
  },
  {
    names = { '--inspect' },
    values = { 'FILE' },
    help = 'show what a file holds',
    report = function(_, path)
      return require('cltorch.interchange.inspect')(path)
    end,
  },
  {
    names = { '--rocks' },
    rest = 'ARGS...',
    help = 'run LuaRocks, to install packages written for Torch7',
    command = function(...)
      return require('cltorch.launcher.rocks').run(...)
    end,
  },
  {
    names = { '--build-luajit' },
    help = "build a LuaJIT like Torch7's, which clth then uses",
    command = function()
      -- When it is alone, bin/clth handles it and starts no LuaJIT.
      error('--build-luajit takes no other option or argument', 0)
    end,
  },
  {
    names = { '-h', '--help' },
    help = 'show this help',
    command = function()
      io.stdout:write(options.usage())
      return 0
    end,
  },
}

local byName = {}
for _, row in ipairs(ROWS) do
  for _, name in ipairs(row.names) do
    byName[name] = row
  end
end

---@return string
function options.usage()
  local entries = {}
  for i, row in ipairs(ROWS) do
    local words = { table.concat(row.names, ', '), unpack(row.values or { row.rest }) }
    entries[i] = { table.concat(words, ' '), row.help }
  end
  table.insert(entries, { '--', 'end the options' })
  table.insert(entries, { '-', 'read the script from standard input' })

  local width = 0
  for _, entry in ipairs(entries) do
    width = math.max(width, #entry[1])
  end
  local lines = { 'Usage: clth [options] [script [arguments]]', '' }
  for _, entry in ipairs(entries) do
    table.insert(lines, ('  %-' .. width .. 's  %s'):format(entry[1], entry[2]))
  end
  table.insert(lines, '\nWith no script and no -e, clth starts its REPL.\n')
  return table.concat(lines, '\n')
end

-- Finds a word's row, and the value joined to it in forms such as -lnn and --name=value.
local function lookUp(word)
  if byName[word] then return byName[word] end
  local name, value = word:match('^(%-%-[^=]+)=(.*)$')
  if not name then
    name, value = word:match('^(%-[^-])(.+)$')
  end
  local row = byName[name]
  if row and row.values then return row, value end
end

---@param words string[]
---@return cltorch.CommandLine? line
---@return string? problem
function options.parse(words)
  local given, settings, position, converts = {}, {}, 1, false
  while words[position] and words[position]:find('^%-.') do
    local word = words[position]
    position = position + 1
    if word == '--' then break end

    local row, joined = lookUp(word)
    if not row then return nil, ("unknown option '%s'"):format(word) end
    local values = { joined }
    if row.rest then
      values, position = { unpack(words, position) }, #words + 1
    end
    for i = #values + 1, #(row.values or {}) do
      if not words[position] then return nil, ('%s needs %s'):format(word, row.values[i]) end
      values[i] = words[position]
      position = position + 1
    end
    table.insert(given, { row = row, values = values })
    converts = converts or row == byName['--convert']
    if row.setting then
      settings[row.setting] = settings[row.setting] or {}
      table.insert(settings[row.setting], values[1])
    end
  end
  if next(settings) and not converts then
    return nil, ('--%s needs --convert'):format(next(settings))
  end
  return { given = given, settings = settings, script = position }
end

return options
