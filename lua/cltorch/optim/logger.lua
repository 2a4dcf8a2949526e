-- optim.Logger: columns of numbers in a text file, which gnuplot can draw.

require('paths')

---@class optim.Logger
local Logger = torch.class('optim.Logger')

local STYLES = {
  ['+'] = 'with points',
  ['.'] = 'with dots',
  ['-'] = 'with lines',
  ['+-'] = 'with linespoints',
  ['~'] = 'smooth csplines',
  ['|'] = 'with boxes',
}

---@param path? string standard output unless given
---@param timestamp? boolean whether to add the time to the file's name
function Logger:__init(path, timestamp)
  self.names, self.symbols, self.styles = {}, {}, {}
  self.showPlot, self.defaultStyle, self.logscale = true, '+', false
  self.name, self.file = path or 'stdout', io.stdout
  if not path then return end
  if timestamp then path = path .. os.date('-%Y_%m_%d_%X') end
  paths.mkdir(paths.dirname(path))
  self.file, self.epsfile = assert(io.open(path, 'w')), self.name .. '.eps'
end

local function writeRow(self, cells)
  self.file:write(table.concat(cells, '\t'), '\t\n')
  self.file:flush()
end

---@param names string[] the columns
---@return self
function Logger:setNames(names)
  self.names = names
  for i, name in ipairs(names) do
    self.symbols[i] = {}
    self.symbols[name] = self.symbols[i]
  end
  writeRow(self, names)
  return self
end

---@param values table by column name, or by position. The first row may introduce the names.
function Logger:add(values)
  if #self.names == 0 then
    local names = {}
    for name in pairs(values) do
      names[#names + 1] = name
    end
    table.sort(names)
    self:setNames(names)
  end
  local cells = {}
  for i, name in ipairs(self.names) do
    local value = values[name] or values[i] or 0 / 0
    if type(value) ~= 'number' and type(value) ~= 'string' then
      error(('Logger: can only log numbers and strings, got %s'):format(torch.type(value)), 2)
    end
    cells[i] = type(value) == 'number' and ('%11.4e'):format(value) or value
    table.insert(self.symbols[i], value)
  end
  writeRow(self, cells)
end

---@param styles table by column name or position: one of + . - +- ~ |, or gnuplot's own words
---@return self
function Logger:style(styles)
  for column, style in pairs(styles) do
    self.styles[self.names[column] or column] = type(style) == 'table' and style[1] or style
  end
  return self
end

---@param enable boolean
function Logger:setlogscale(enable)
  self.logscale = enable
end

---@param enable boolean kept for scripts that set it: plots go only to the file
function Logger:display(enable)
  self.showPlot = enable
end

local function quoted(text)
  return "'" .. tostring(text):gsub("'", "''"):gsub('\n', ' ') .. "'"
end

local function plotScript(self)
  local curves, data = {}, {}
  for i, name in ipairs(self.names) do
    local style = self.styles[name] or self.defaultStyle
    curves[i] = ("'-' title %s %s"):format(quoted(name), STYLES[style] or style)
    data[i] = table.concat(self.symbols[i], '\n') .. '\ne\n'
  end
  return ('set terminal postscript eps color\nset output %s\nset grid\n%s\n%s\nplot %s\n%s'):format(
    quoted(self.epsfile),
    self.logscale and 'set logscale y' or '',
    self.plotRawCmd or '',
    table.concat(curves, ', '),
    table.concat(data)
  )
end

---Draws the columns into the log's name plus '.eps'. Without gnuplot, it warns once.
function Logger:plot()
  if not self.epsfile or #self.names == 0 or self.warned then return end
  local path = os.tmpname()
  local file = assert(io.open(path, 'w'))
  file:write(plotScript(self))
  file:close()
  local status = os.execute('gnuplot ' .. path)
  os.remove(path)
  self.warned = status ~= 0 and status ~= true
  if self.warned then io.stderr:write('<Logger> cannot plot: is gnuplot installed?\n') end
end
