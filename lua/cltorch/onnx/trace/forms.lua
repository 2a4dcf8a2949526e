-- Torch's call forms. A form has a word for each operand, which may end in `?` or `=default`:
--
--   T  a tensor, as its value      S  the same, which a method may leave out to work in place
--   R  a tensor that may be empty  x  any number      n  a size      d  a plain number
--   L  a list      b  a boolean    *  the remaining sizes, or a LongStorage

local number = require 'cltorch.onnx.trace.number'
local recording = require 'cltorch.onnx.recording'
local shapes = require 'cltorch.onnx.trace.shapes'
local tensor = require 'cltorch.onnx.trace.tensor'

local forms = {}

local function itself(item)
  return item
end

local function ofType(name)
  return function(item)
    return type(item) == name
  end
end

local WORDS = {
  T = { tensor.is, tensor.read },
  S = { tensor.is, tensor.read },
  x = { number.is, itself },
  n = { number.is, number.size },
  d = { number.is, number.plain },
  R = { tensor.is, itself },
  L = { ofType('table'), itself },
  b = { ofType('boolean'), itself },
}

-- Gives the operands, if the arguments from `position` on fit.
local function fit(form, arguments, position, receiver)
  local chosen, operands = {}, { n = 0 }
  for word, optional, default in form:gmatch('(%S)([?=]?)(%S*)') do
    local given = arguments[position]
    if word == '*' then
      if not (number.is(given) or tensor.listOf(given)) then return nil end
      table.insert(chosen, { itself, shapes.listed(unpack(arguments, position)) })
      position = arguments.n + 1
    elseif word == 'S' and receiver then
      table.insert(chosen, { tensor.read, receiver })
    elseif WORDS[word][1](given) then
      table.insert(chosen, { WORDS[word][2], given })
      position = position + 1
    elseif optional ~= '' then
      table.insert(chosen, { itself, tonumber(default) })
    else
      return nil
    end
  end
  if position <= arguments.n then return nil end
  for i, pair in ipairs(chosen) do
    operands[i], operands.n = pair[1](pair[2]), i
  end
  return operands
end

-- `row.results` tensors may come first. Otherwise they are made, unless the call is in place.
local function attempt(row, arguments, isMethod)
  for given = row.results, 0, -1 do
    local inPlace = given == 1 and isMethod and row.form:find('S') and arguments[1]
    local operands = (given == 0 or tensor.is(arguments[given]) and tensor.is(arguments[1]))
      and (given > 0 or not (isMethod and row.form:find('S')))
      and (fit(row.form, arguments, given + 1) or inPlace and fit(row.form, arguments, 2, inPlace))
    if operands then
      local results = { row.body(unpack(operands, 1, operands.n)) }
      for i = 1, row.results do
        results[i] = i <= given and tensor.assign(arguments[i], results[i]) or tensor.of(results[i])
      end
      return results
    end
  end
end

---The rows of each name, in the order that they are tried.
forms.rows = {}

---@param names string
---@param form string
---@param body function takes the operands, and gives values
---@param results? integer how many tensors it gives, by default one. With none, it gives anything.
function forms.define(names, form, body, results)
  for name in names:gmatch('%S+') do
    forms.rows[name] = forms.rows[name] or {}
    table.insert(forms.rows[name], { form = form, body = body, results = results or 1 })
  end
end

---@param name string
---@param isMethod boolean
function forms.call(name, isMethod, ...)
  local arguments = { n = select('#', ...), ... }
  while arguments.n > 0 and arguments[arguments.n] == nil do
    arguments.n = arguments.n - 1
  end
  for _, row in ipairs(forms.rows[name]) do
    local results = attempt(row, arguments, isMethod)
    if results then return unpack(results) end
  end
  recording.fail('%s cannot be exported with these arguments', name)
end

return forms
