-- xlua.OptionParser: command-line options in the manner of Python's optparse.

---@class xlua.Option
---@field [integer] string its names, such as '-r' and '--rate'
---@field action? 'store'|'store_true'|'store_false'
---@field dest? string the field for its value; its last name by default
---@field default? any
---@field metavar? string stands for its value in the help
---@field req? boolean
---@field help? string

---@class xlua.OptionParser
local OptionParser = {}
OptionParser.__index = OptionParser

local FLAG_VALUES = { store_true = true, store_false = false }

local function field(option)
  return option.dest or option[#option]:gsub('^%-+', '')
end

local function scriptName()
  return _G.arg and _G.arg[0] or 'script'
end

---@param usage? string in which %prog stands for the script
---@return xlua.OptionParser
function OptionParser.new(usage)
  local parser = { usage = usage or '%prog [options]', declared = {}, byName = {}, options = {} }
  setmetatable(parser, OptionParser)
  parser:option({ '-h', '--help', action = 'store_true', help = 'show this help and exit' })
  return parser
end

---@param option xlua.Option
function OptionParser:option(option)
  table.insert(self.declared, option)
  for _, name in ipairs(option) do
    self.byName[name] = option
  end
end

---Reports a bad command line, and exits with status 1.
---@param message string
function OptionParser:fail(message)
  io.stderr:write(message, '\n')
  self:help()
  os.exit(1)
end

---@param option xlua.Option
---@return string form its names, as the help shows them
function OptionParser.flags(_, option)
  local names = table.concat(option, ', ')
  if FLAG_VALUES[option.action] ~= nil then return names end
  return names .. ' ' .. (option.metavar or field(option):upper())
end

function OptionParser:help()
  local usage = self.usage:gsub('%%prog', { ['%prog'] = scriptName() })
  local lines = { 'Usage: ' .. usage, '', 'Options:' }
  for _, option in ipairs(self.declared) do
    local form = self:flags(option)
    local default = option.default ~= nil and (' [default = %s]'):format(tostring(option.default))
    table.insert(lines, ('  %-24s %s%s'):format(form, option.help or '', default or ''))
  end
  io.write(table.concat(lines, '\n'), '\n')
end

local function readOption(parser, words, values)
  local word = table.remove(words, 1)
  local name, joined = word:match('^(%-%-[^=]+)=(.*)$')
  local option = parser.byName[name or word]
  if not option then parser:fail('invalid option ' .. word) end
  if option == parser.declared[1] then
    parser:help()
    os.exit(0)
  end
  local value = FLAG_VALUES[option.action]
  if value == nil then value = joined or table.remove(words, 1) or option.default end
  if value == nil then parser:fail(('option %s needs a value'):format(word)) end
  values[field(option)] = value
end

---Reads the global `arg`. Values given there stay strings.
---@param values? table where to store the options
---@return table values
---@return string[] rest the words that are not options
function OptionParser:parse(values)
  values = values or {}
  local words, rest = { unpack(_G.arg or {}) }, {}
  while words[1] and words[1] ~= '--' do
    if words[1]:find('^%-.') then
      readOption(self, words, values)
    else
      table.insert(rest, table.remove(words, 1))
    end
  end
  for i = 2, #words do
    table.insert(rest, words[i])
  end
  for _, option in ipairs(self.declared) do
    local name = field(option)
    if values[name] == nil then values[name] = option.default end
    if values[name] == nil and option.req then
      self:fail(('option %s is required'):format(option[1]))
    end
  end
  self.options, values.__main__ = values, _G.arg ~= nil
  return values, rest
end

local function fileName(parser, wanted)
  local isWanted, parts = {}, {}
  for _, name in ipairs(wanted) do
    isWanted[name] = true
  end
  for _, option in ipairs(parser.declared) do
    local value = parser.options[field(option)]
    if value and (isWanted[option[1]] or not wanted[1]) then
      table.insert(parts, option[1] .. '=' .. tostring(value))
    end
  end
  return (table.concat(parts, ','):gsub('[/ ]', { ['/'] = '|', [' '] = '_' }))
end

---Describes the parsed options.
---@param asFileName? boolean on one line, and fit for a file's name
---@param wanted? string[] first names of the options for that line; all by default
---@return string
function OptionParser:tostring(asFileName, wanted)
  if asFileName then return fileName(self, wanted or {}) end
  local lines = {}
  for name, value in pairs(self.options) do
    table.insert(lines, (' + %s = %s\n'):format(name, tostring(value)))
  end
  table.sort(lines)
  return ('<%s> configuration:\n'):format(scriptName()) .. table.concat(lines)
end

---@param asFileName? boolean
function OptionParser:summarize(asFileName)
  io.write(self:tostring(asFileName))
end

return OptionParser
