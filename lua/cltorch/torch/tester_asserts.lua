-- The assertions of torch.Tester. Each returns whether it held, and never ends the test.

local TINY_TOLERANCE = 1e-16

local ORDERINGS = {
  assertlt = {
    'LT(<)',
    function(a, b)
      return a < b
    end,
  },
  assertgt = {
    'GT(>)',
    function(a, b)
      return a > b
    end,
  },
  assertle = {
    'LE(<=)',
    function(a, b)
      return a <= b
    end,
  },
  assertge = {
    'GE(>=)',
    function(a, b)
      return a >= b
    end,
  },
}

-- Reads the optional message and tolerance, which come in either order. An assertion that takes
-- no tolerance has no default for it.
local function readExtras(defaultTolerance, ...)
  local message, tolerance
  for i = 1, select('#', ...) do
    local extra = select(i, ...)
    if type(extra) == 'string' and not message then
      message = extra
    elseif type(extra) == 'number' and defaultTolerance and not tolerance then
      if extra < 0 or extra ~= extra then
        error('the tolerance is negative or NaN: ' .. extra, 3)
      end
      tolerance = extra
    elseif extra ~= nil then
      local allowed = defaultTolerance and 'a tolerance and a message' or 'a message'
      error(('Unexpected arguments: only %s may follow, got a %s'):format(allowed, type(extra)), 3)
    end
  end
  return message, tolerance or defaultTolerance
end

-- The details are formatted only on failure: printing a value can be slow.
local function record(tester, held, message, format, ...)
  if held then return tester:_assert_sub(true, message or '') end
  local details = {}
  for i = 1, select('#', ...) do
    details[i] = tostring((select(i, ...)))
  end
  local text = format:format(unpack(details))
  return tester:_assert_sub(false, message and message ~= '' and message .. '\n' .. text or text)
end

local function isObject(value)
  return type(value) == 'table' or type(value) == 'userdata'
end

local function addScalarAssertions(Tester)
  ---@param condition any
  ---@param ... string a message
  ---@return boolean held
  function Tester:assert(condition, ...)
    local message = readExtras(nil, ...)
    if isObject(condition) then
      self:_warning('assert should only be used for boolean conditions: any object passes')
    end
    return record(self, condition, message, 'BOOL violation: condition=%s', condition)
  end

  for name, ordering in pairs(ORDERINGS) do
    local label, holds = unpack(ordering)
    Tester[name] = function(self, a, b, ...)
      local message = readExtras(nil, ...)
      return record(self, holds(a, b), message, '%s violation: %s, %s', label, a, b)
    end
  end

  ---Compares with `==`, so objects by identity.
  ---@return boolean held
  function Tester:asserteq(a, b, ...)
    return record(self, a == b, readExtras(nil, ...), 'EQ(==) violation: %s, %s', a, b)
  end

  ---@return boolean held
  function Tester:assertne(a, b, ...)
    local message = readExtras(nil, ...)
    if isObject(a) and type(a) == type(b) then
      self:_warning('assertne should only be used to compare basic values: ne compares contents')
    end
    return record(self, a ~= b, message, 'NE(~=) violation: %s, %s', a, b)
  end

  ---@param a number
  ---@param b number
  ---@param ... number|string a tolerance and a message
  ---@return boolean held
  function Tester:assertalmosteq(a, b, ...)
    local message, tolerance = readExtras(TINY_TOLERANCE, ...)
    local held = a == b or math.abs(a - b) <= tolerance
    return record(
      self,
      held,
      message,
      'ALMOST_EQ(==) violation: %s, %s, tolerance=%s',
      a,
      b,
      tolerance
    )
  end
end

-- Adds assertGeneralEq, assertTableEq and assertTensorEq, and an -Ne opposite for each.
local function addDeepAssertions(Tester, torch)
  local compare = require('cltorch.torch.tester_compare')(torch)

  local function tensorDifference(tester, a, b, tolerance)
    local difference = compare.tensors(a, b, tolerance, tester._assertTensorEqIgnoresDims)
    if not difference and not a:isSameSizeAs(b) then
      tester:_warning('the tensors have equal elements but different dimensions: eq would fail')
    end
    return difference
  end

  local function valueDifference(_, a, b, tolerance)
    return compare.values(a, b, tolerance)
  end

  local function isTable(value)
    return type(value) == 'table'
  end

  local kinds = {
    General = { tolerance = 0, difference = valueDifference },
    Table = { tolerance = 0, difference = valueDifference, accepts = isTable },
    Tensor = {
      tolerance = TINY_TOLERANCE,
      difference = tensorDifference,
      accepts = torch.isTensor,
    },
  }
  for name, kind in pairs(kinds) do
    for suffix, wantEqual in pairs({ Eq = true, Ne = false }) do
      Tester['assert' .. name .. suffix] = function(self, a, b, ...)
        if kind.accepts and not (kind.accepts(a) and kind.accepts(b)) then
          local which = kind.accepts(a) and 'Second' or 'First'
          error(('%s argument should be a %s'):format(which, name), 2)
        end
        local message, tolerance = readExtras(kind.tolerance, ...)
        local difference = kind.difference(self, a, b, tolerance)
        local held = (difference == nil) == wantEqual
        local details = difference or 'the values are equal'
        return record(self, held, message, '%s%s violation: %s', name, suffix:upper(), details)
      end
    end
  end
  Tester.eq = Tester.assertGeneralEq
  Tester.ne = Tester.assertGeneralNe
end

local function addErrorAssertions(Tester)
  ---@param fn function must raise an error
  ---@param accepts fun(problem: any): boolean judges that error
  ---@return boolean held
  function Tester:assertErrorObj(fn, accepts, ...)
    local message = readExtras(nil, ...)
    local ok, problem = pcall(fn)
    local held = not ok and accepts(problem)
    return record(self, held, message, 'ERROR violation: err=%s', ok and 'none' or problem)
  end

  ---@param fn function
  ---@return boolean held
  function Tester:assertError(fn, ...)
    return self:assertErrorObj(fn, function()
      return true
    end, ...)
  end

  ---@param fn function
  ---@param expected string the whole error message
  ---@return boolean held
  function Tester:assertErrorMsg(fn, expected, ...)
    return self:assertErrorObj(fn, function(problem)
      return problem == expected
    end, ...)
  end

  ---@param fn function
  ---@param pattern string
  ---@return boolean held
  function Tester:assertErrorPattern(fn, pattern, ...)
    return self:assertErrorObj(fn, function(problem)
      return tostring(problem):find(pattern)
    end, ...)
  end

  ---@param fn function
  ---@return boolean held
  function Tester:assertNoError(fn, ...)
    local message = readExtras(nil, ...)
    local ok, problem = pcall(fn)
    return record(self, ok, message, 'ERROR violation: err=%s', problem)
  end
end

return function(Tester, torch)
  addScalarAssertions(Tester)
  addDeepAssertions(Tester, torch)
  addErrorAssertions(Tester)
end
