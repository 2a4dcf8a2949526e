-- torch.CmdLine: command-line options with defaults, their help text, and a log of `print`.

local HELP_WORDS = { ['-h'] = true, ['-help'] = true, ['--help'] = true }

-- How a word becomes a value of each type. A boolean option takes no word.
local CONVERTERS = { number = tonumber, string = tostring }

local function fieldName(key)
  return (key:gsub('^%-+', ''))
end

local function isPositional(entry)
  return entry.default == nil
end

-- How an option or argument is written in the help.
local function label(entry)
  return isPositional(entry) and ('<%s>'):format(fieldName(entry.key)) or entry.key
end

local function convert(cmd, entry, word)
  local wanted = entry.type or 'string'
  local value = CONVERTERS[wanted] and CONVERTERS[wanted](word)
  if value == nil then
    local kind = isPositional(entry) and 'argument' or 'option'
    cmd:error(("invalid type for %s %s: '%s' is not a %s"):format(kind, entry.key, word, wanted))
  end
  return value
end

local function sortedKeys(values)
  local keys = {}
  for key in pairs(values) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    return tostring(a) < tostring(b)
  end)
  return keys
end

local function abbreviate(value)
  return type(value) == 'boolean' and tostring(value):sub(1, 1) or tostring(value)
end

local function logLine(cmd, ...)
  local fields = {}
  for i = 1, select('#', ...) do
    fields[i] = tostring((select(i, ...)))
  end
  local stamp = cmd.timeFormat and ('%s%s: '):format(os.date(cmd.timeFormat), cmd.timeLabel)
  return (stamp or '') .. table.concat(fields, ' ') .. '\n'
end

return function(torch)
  ---@class torch.CmdLine
  local CmdLine = torch.class('torch.CmdLine')

  ---@param argseparator? string goes between the settings in `string`; ',' by default
  ---@param keyseparator? string goes between a name and its value; '=' by default
  function CmdLine:__init(argseparator, keyseparator)
    self.argseparator = argseparator or ','
    self.keyseparator = keyseparator or '='
    self.options = {}
    self.arguments = {}
    self.helplines = {}
    self.silentio = false
  end

  ---Adds a line to the help.
  ---@param text? string
  function CmdLine:text(text)
    if text ~= nil and type(text) ~= 'string' then
      error('CmdLine:text: expected a string, got ' .. type(text), 2)
    end
    table.insert(self.helplines, text or '')
  end

  ---Declares an option. Giving a boolean one inverts its default.
  ---@param key string such as '-rate'
  ---@param default number|string|boolean
  ---@param help? string
  ---@param valueType? string must be the type of the default
  function CmdLine:option(key, default, help, valueType)
    if type(key) ~= 'string' then error('CmdLine:option: the name must be a string', 2) end
    if default == nil then error(('option %s has no default value'):format(key), 2) end
    if valueType and valueType ~= type(default) then
      error(('option %s has a %s default, not a %s'):format(key, type(default), valueType), 2)
    end
    self.options[key] = { key = key, default = default, help = help, type = type(default) }
    table.insert(self.helplines, self.options[key])
  end

  ---Declares the next positional argument. All are required.
  ---@param key string
  ---@param help? string
  ---@param valueType? 'string'|'number'
  function CmdLine:argument(key, help, valueType)
    if type(key) ~= 'string' then error('CmdLine:argument: the name must be a string', 2) end
    local entry = { key = key, help = help, type = valueType }
    table.insert(self.arguments, entry)
    table.insert(self.helplines, entry)
  end

  ---@return table<string, any> defaults by option name, without the dashes
  function CmdLine:default()
    local values = {}
    for key, option in pairs(self.options) do
      values[fieldName(key)] = option.default
    end
    return values
  end

  -- Subclasses call and replace these two. Each stores a value, and returns the words that it took.
  function CmdLine:__readOption__(values, words, position)
    local key, word = words[position], words[position + 1]
    local option = self.options[key] or self:error('unknown option ' .. key)
    if option.type == 'boolean' then
      values[fieldName(key)] = not option.default
      return 1
    end
    if not word then self:error('missing argument for option ' .. key) end
    values[fieldName(key)] = convert(self, option, word)
    return 2
  end

  function CmdLine:__readArgument__(values, words, position, number)
    local argument = self.arguments[number] or self:error('invalid argument: ' .. words[position])
    values[fieldName(argument.key)] = convert(self, argument, words[position])
    return 1
  end

  ---Exits after printing the help, on `-help` or an invalid command line.
  ---@param words? string[] the global `arg` by default
  ---@return table<string, any> values by name, without the dashes
  function CmdLine:parse(words)
    words = words or _G.arg or {}
    local values, position, argumentCount = self:default(), 1, 0
    while words[position] do
      local word = words[position]
      if self.options[word] then
        position = position + self:__readOption__(values, words, position)
      elseif HELP_WORDS[word] then
        self:help(words)
        os.exit(0)
      else
        argumentCount = argumentCount + 1
        position = position + self:__readArgument__(values, words, position, argumentCount)
      end
    end
    local missing = self.arguments[argumentCount + 1]
    if missing then self:error(('not enough arguments: %s is missing'):format(label(missing))) end
    return values
  end

  ---Prints the usage.
  ---@param words? string[] a command line, with the script's name at index 0
  function CmdLine:help(words)
    local usage = { 'Usage:', words and words[0] }
    if next(self.options) then table.insert(usage, '[options]') end
    for _, argument in ipairs(self.arguments) do
      table.insert(usage, label(argument))
    end

    local width = 0
    for _, entry in ipairs(self.helplines) do
      if type(entry) == 'table' then width = math.max(width, #label(entry)) end
    end

    local lines = { table.concat(usage, ' ') }
    for _, entry in ipairs(self.helplines) do
      local line = entry
      if type(entry) == 'table' then
        line = '  ' .. label(entry) .. (' '):rep(width - #label(entry))
        if entry.help then line = ('%s %s'):format(line, entry.help) end
        if not isPositional(entry) then line = ('%s [%s]'):format(line, tostring(entry.default)) end
      end
      table.insert(lines, line)
    end
    io.write(table.concat(lines, '\n'), '\n')
  end

  ---Reports a bad command line with the usage, and exits with status 1.
  ---@param message string
  function CmdLine:error(message)
    io.stderr:write(message, '\n\n')
    self:help()
    os.exit(1)
  end

  ---Names a run by its arguments and by the options that differ from their defaults. As in
  ---Torch7, only options declared with a single dash count.
  ---@param prefix? string
  ---@param values table<string, any> a result of `parse`
  ---@param ignore? table<string, boolean> names to leave out
  ---@return string
  function CmdLine:string(prefix, values, ignore)
    ignore = ignore or {}
    local parts = { prefix or '' }
    local function add(name)
      if ignore[name] or values[name] == nil then return end
      table.insert(parts, name .. self.keyseparator .. abbreviate(values[name]))
    end
    for _, argument in ipairs(self.arguments) do
      add(fieldName(argument.key))
    end
    for _, name in ipairs(sortedKeys(values)) do
      local option = self.options['-' .. name]
      if option and (values[name] ~= option.default or ignore[name] == false) then add(name) end
    end
    return table.concat(parts, self.argseparator)
  end

  ---Makes `print` write to a log too, and prints the values.
  ---@param file string|file* a name, or an open file
  ---@param values? table<string, any>
  function CmdLine:log(file, values)
    if io.type(file) ~= 'file' then
      local opened, problem = io.open(file, 'w')
      if not opened then error('CmdLine:log: cannot write ' .. problem, 2) end
      file = opened
    end
    local show = print
    function _G.print(...)
      if not self.silentio then show(...) end
      file:write(logLine(self, ...))
      file:flush()
    end
    print(('[program started on %s]'):format(os.date()))
    print('[command line arguments]')
    for _, name in ipairs(sortedKeys(values or {})) do
      print(name, values[name])
    end
    print('[----------------------]')
  end

  ---Starts each line of the log with the time.
  ---@param name? string follows the time, in brackets
  ---@param format? string for `os.date`
  function CmdLine:addTime(name, format)
    self.timeLabel = name and name ~= '' and ('[%s]'):format(name) or ''
    self.timeFormat = format or '%Y-%m-%d %H:%M:%S'
  end

  ---Makes `print` write only to the log.
  function CmdLine:silent()
    self.silentio = true
  end
end
