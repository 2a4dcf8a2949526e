-- Sizes that depend on the input's. One is a polynomial in *atoms*, over a whole denominator. An
-- atom is a dimension of an input, a quotient that is rounded down, or any other function of sizes.
--
-- A size is an FFI object, because LuaJIT asks only those how they compare with a number. Each
-- comparison is recorded, and answered as at the traced sizes: by the *hints*.

local ffi = require 'ffi'
local recording = require 'cltorch.onnx.recording'

local floor, type = math.floor, type

---@alias cltorch.onnx.Size number|ffi.cdata*

local size = {}

local records = setmetatable({}, { __mode = 'k' })
local Size
local atomCount = 0

---Lua's own arithmetic, under the names that atoms use.
size.FUNCTIONS = {
  add = function(a, b)
    return a + b
  end,
  mul = function(a, b)
    return a * b
  end,
  div = function(a, b)
    return a / b
  end,
  quotient = function(a, b)
    return floor(a / b)
  end,
}
for name in ('floor pow sqrt exp min max'):gmatch('%a+') do
  size.FUNCTIONS[name] = math[name]
end
local log = math.log
function size.FUNCTIONS.log(a)
  return log(a)
end

---@param value any
---@return table? record its `terms`, `denominator` and `dims`; nil unless it is a variable size
function size.record(value)
  return type(value) == 'cdata' and records[value] or nil
end

function size.hint(value)
  return records[value] and records[value].hint or value
end

local function keyOf(value)
  return records[value] and records[value].key or ('%.17g'):format(value)
end

---@param value cltorch.onnx.Size
---@param known table the number for each dimension's atom. The other atoms are added to it.
---@return number
function size.evaluate(value, known)
  local record, total = records[value], 0
  if not record then return value end
  for _, term in ipairs(record.terms) do
    local product = term.factor
    for _, atom in ipairs(term) do
      known[atom] = known[atom]
        or size.FUNCTIONS[atom.name](size.evaluate(atom[1], known), size.evaluate(atom[2], known))
      product = product * known[atom]
    end
    total = total + product
  end
  return total / record.denominator
end

-- Polynomials -----------------------------------------------------------------------------------

local function gcd(a, b)
  return b == 0 and math.abs(a) or gcd(b, a % b)
end

local function newTerm(factor, atoms)
  table.sort(atoms, function(a, b)
    return a.id > b.id
  end)
  atoms.factor, atoms.key = factor, ('%02x'):format(#atoms)
  for _, atom in ipairs(atoms) do
    atoms.key = atoms.key .. ('.%08x'):format(atom.id)
  end
  return atoms
end

-- Gathers like terms, with the leading one first.
local function collect(terms, denominator)
  local sums, record, common = {}, { terms = {}, dims = {}, hint = 0 }, denominator
  for _, term in ipairs(terms) do
    sums[term.key] =
      newTerm(term.factor + (sums[term.key] or { factor = 0 }).factor, { unpack(term) })
  end
  for _, term in pairs(sums) do
    if term.factor ~= 0 then table.insert(record.terms, term) end
    common = gcd(common, term.factor)
  end
  table.sort(record.terms, function(a, b)
    return a.key > b.key
  end)
  record.denominator = denominator / common
  record.key = '/' .. record.denominator
  for _, term in ipairs(record.terms) do
    term.factor = term.factor / common
    local product = term.factor
    for _, atom in ipairs(term) do
      product = product * atom.hint
      record.real, record.signed = record.real or atom.real, record.signed or atom.signed
      record.source = record.source or atom.source
      for dim in pairs(atom.dims) do
        record.dims[dim] = true
      end
    end
    record.hint = record.hint + product
    record.key = ('%s %.17g*%s'):format(record.key, term.factor, term.key)
  end
  record.hint = record.hint / record.denominator
  if #(record.terms[1] or {}) == 0 then return record.hint end
  if not recording.sizes[record.key] then
    recording.sizes[record.key] = Size()
    records[recording.sizes[record.key]] = record
  end
  return recording.sizes[record.key]
end

-- Nil for a value whose arithmetic would not be exact.
local function exact(value)
  local record = records[value]
  if record then return not record.real and record or nil end
  if value * 1024 % 1 ~= 0 or math.abs(value) > 2 ^ 32 then return nil end
  return { terms = { newTerm(value * 1024, {}) }, denominator = 1024 }
end

local function addProducts(list, terms, factor, atoms)
  for _, term in ipairs(terms) do
    local joined = { unpack(term) }
    for _, atom in ipairs(atoms or {}) do
      table.insert(joined, atom)
    end
    table.insert(list, newTerm(term.factor * factor, joined))
  end
  return list
end

local function ofAtom(atom)
  atomCount = atomCount + 1
  atom.id = atomCount
  return collect({ newTerm(1, { atom }) }, 1)
end

function size.isWhole(value)
  local record = records[value]
  if record then return not record.real and record.denominator == 1 end
  return value % 1 == 0
end

---@param name string a key of `FUNCTIONS`
---@param a cltorch.onnx.Size
---@param b? cltorch.onnx.Size
---@return cltorch.onnx.Size
function size.apply(name, a, b)
  b = b or 0
  local hint = size.FUNCTIONS[name](size.hint(a), size.hint(b))
  if not (records[a] or records[b]) then return hint end
  if (name == 'min' or name == 'max') and not records[a - b] then
    return hint == size.hint(a) and a or b
  end
  local key = ('%s(%s,%s)'):format(name, keyOf(a), keyOf(b))
  if recording.sizes[key] then return recording.sizes[key] end
  local atom = { a, b, name = name, hint = hint, dims = {}, signed = name ~= 'quotient' }
  local picksWhole = (name == 'min' or name == 'max') and size.isWhole(a) and size.isWhole(b)
  atom.real = not (picksWhole or name == 'floor' or name == 'quotient')
  for _, operand in ipairs(atom) do
    atom.source = atom.source or records[operand] and records[operand].source
    for dim in pairs(records[operand] and records[operand].dims or {}) do
      atom.dims[dim] = true
    end
  end
  recording.sizes[key] = ofAtom(atom)
  return recording.sizes[key]
end

---@param atom {hint: integer, source: cltorch.onnx.Value?} a dimension of an input, or with
---`source` the length of a vector that only its values decide
---@return cltorch.onnx.Size
function size.variable(atom)
  atom.dims = { [atom] = not atom.source or nil }
  return ofAtom(atom)
end

local function add(a, b)
  local p, q = exact(a), exact(b)
  if not (p and q) then return size.apply('add', a, b) end
  local terms = addProducts(addProducts({}, p.terms, q.denominator), q.terms, p.denominator)
  return collect(terms, p.denominator * q.denominator)
end

local function mul(a, b)
  local p, q, terms = exact(a), exact(b), {}
  if not (p and q) then return size.apply('mul', a, b) end
  for _, term in ipairs(q.terms) do
    addProducts(terms, p.terms, term.factor, term)
  end
  return collect(terms, p.denominator * q.denominator)
end

-- The leading term of p over that of q, if it has all the atoms of that.
local function leadingQuotient(p, q)
  local top, bottom, atoms, used = p.terms[1], q.terms[1], {}, 1
  for _, atom in ipairs(top) do
    if atom == bottom[used] then
      used = used + 1
    else
      table.insert(atoms, atom)
    end
  end
  if used <= #bottom then return nil end
  local factor = top.factor * q.denominator * (bottom.factor < 0 and -1 or 1)
  return collect({ newTerm(factor, atoms) }, math.abs(bottom.factor) * p.denominator)
end

local function div(a, b)
  local rest, quotient, q = a, 0, size.hint(b) ~= 0 and exact(b)
  while not rawequal(rest, 0) do
    local step = q and exact(rest) and leadingQuotient(exact(rest), q)
    if not step then return size.apply('div', a, b) end
    rest, quotient = rest - step * b, quotient + step
  end
  return quotient
end

---What is left inside the quotient is never negative, so that a runtime may divide integers.
---@param value cltorch.onnx.Size
---@return cltorch.onnx.Size
function size.floor(value)
  local record = records[value]
  if size.isWhole(value) then return value end
  if not record or record.signed then return size.apply('floor', value) end
  local outside, inside, divisor = {}, {}, record.denominator
  for i, term in ipairs(record.terms) do
    outside[i] = newTerm(floor(term.factor / divisor), { unpack(term) })
    inside[i] = newTerm(term.factor % divisor, { unpack(term) })
  end
  return collect(outside, 1) + size.apply('quotient', collect(inside, 1), divisor)
end

---@type fun(sizes: cltorch.onnx.Size[], first?: integer, last?: integer): cltorch.onnx.Size
size.product = require('clnn.shapes').product

-- Conditions ------------------------------------------------------------------------------------

local function relate(relation, a, b)
  return relation == '==' and a == b or relation == '<' and a < b or relation == '<=' and a <= b
end

---@param condition cltorch.onnx.Condition
---@param known table as for `evaluate`
---@return boolean holds whether it has the outcome that it had in the trace
function size.holds(condition, known)
  local left, right = size.evaluate(condition.left, known), size.evaluate(condition.right, known)
  return relate(condition.relation, left, right) == condition.outcome
end

local function note(list, relation, a, b)
  local outcome, difference = relate(relation, size.hint(a), size.hint(b)), records[a - b]
  if not difference then return outcome end
  if difference.source then recording.failOnReading() end
  local key = relation .. difference.key
  if list[key] then return outcome end
  list[key] = { relation = relation, left = a, right = b, outcome = outcome }
  list[key].dims, list[key].layer = difference.dims, recording.layer
  table.insert(list, list[key])
  return outcome
end

---Notes that an operation works only where two sizes are equal.
---@param a cltorch.onnx.Size
---@param b cltorch.onnx.Size
function size.require(a, b)
  if rawequal(a, b) or note(recording.needs, '==', a, b) then return end
  recording.fail('the sizes %s and %s differ', tostring(a), tostring(b))
end

local function isSize(value)
  return type(value) == 'number' or records[value] ~= nil
end

local function entry(cache, key)
  cache[key] = cache[key] or {}
  return cache[key]
end

-- A loop asks the same questions at every step, so the answers are kept.
local operators = {}
for event, operate in pairs {
  add = add,
  mul = mul,
  div = div,
  sub = function(a, b)
    return add(a, b * -1)
  end,
  mod = function(a, b)
    return a - size.floor(a / b) * b
  end,
  pow = function(a, b)
    return rawequal(b, 2) and a * a or size.apply('pow', a, b)
  end,
  lt = function(a, b)
    return note(recording.branches, '<', a, b)
  end,
  le = function(a, b)
    return note(recording.branches, '<=', a, b)
  end,
} do
  operators['__' .. event] = function(a, b)
    -- A tensor, or a number that was read from one, has operators of its own.
    if not (isSize(a) and isSize(b)) then return size.mixed(event, a, b) end
    if not (rawequal(a, a) and rawequal(b, b)) then return operate(a, b) end
    local results = entry(entry(recording.sizes, operate), a)
    if rawequal(results[b], nil) then results[b] = operate(a, b) end
    return results[b]
  end
end

function operators.__eq(a, b)
  if isSize(a) and isSize(b) then return note(recording.branches, '==', a, b) end
  return type(a) == type(b) and size.mixed('eq', a, b)
end

function operators.__unm(a)
  return mul(a, -1)
end

function operators.__tostring(a)
  return tostring(records[a].hint)
end

function operators.__concat(a, b)
  return size.hint(a) .. size.hint(b)
end

Size = ffi.metatype('struct { char unused; }', operators)

return size
