-- Assertions and process helpers for the tests.

local root = ...

local check = {}

local function fail(format, ...)
  error(format:format(...), 0)
end

-- A ClTensor holds floats, as a ClLongTensor holds longs.
local function elementType(tensor)
  local name = torch.type(tensor):match('^torch%.(%a+)Tensor$'):gsub('^Cl', ''):gsub('^Cuda', '')
  return name == '' and 'Float' or name
end

local function compareTypes(actual, expected, path)
  local describe = torch.type
  if torch.isTensor(actual) and torch.isTensor(expected) then
    describe = elementType
  elseif not torch.typename(expected) then
    return
  end
  if describe(actual) ~= describe(expected) then
    fail('%s is a %s, expected a %s', path, torch.type(actual), torch.type(expected))
  end
  -- Lua's numbers lose the low bits of large longs.
  if describe(expected) == 'Long' and not actual:long():equal(expected:long()) then
    fail('%s is\n%s\nexpected\n%s', path, tostring(actual), tostring(expected))
  end
end

-- Without a tolerance, types must agree too.
local function compare(actual, expected, tolerance, path)
  if not tolerance then compareTypes(actual, expected, path) end
  if torch.isTensor(actual) then actual = actual:double():totable() end
  if torch.isTensor(expected) then expected = expected:double():totable() end
  if type(actual) == 'table' and type(expected) == 'table' then
    for key in pairs(actual) do
      if expected[key] == nil then fail('%s[%s] is unexpected', path, tostring(key)) end
    end
    for key, value in pairs(expected) do
      compare(actual[key], value, tolerance, ('%s[%s]'):format(path, tostring(key)))
    end
    return
  end
  if actual == expected or (actual ~= actual and expected ~= expected) then return end
  if type(actual) == 'number' and type(expected) == 'number' and math.abs(expected) < math.huge then
    if math.abs(actual - expected) <= (tolerance or 0) * math.max(1, math.abs(expected)) then
      return
    end
  end
  fail('%s is %s, expected %s', path, tostring(actual), tostring(expected))
end

-- Compares values, nested tables and tensors. An expected tensor asks for a tensor of its element
-- type, on the host or a device. An expected table also matches a tensor with those values.
function check.equal(actual, expected)
  compare(actual, expected, nil, 'value')
end

-- The tolerance is absolute below 1 and relative above.
function check.close(actual, expected, tolerance)
  compare(actual, expected, tolerance or 1e-5, 'value')
end

-- Ends a test, or a file, that cannot run here. It counts as skipped.
function check.skip(reason)
  error({ skipped = reason })
end

function check.matches(text, pattern)
  if not text:find(pattern) then fail("'%s' not found in:\n%s", pattern, text) end
end

-- The call must raise a string that matches the pattern.
function check.raises(pattern, fn, ...)
  local ok, message = pcall(fn, ...)
  if ok then fail("no error, expected '%s'", pattern) end
  if type(message) ~= 'string' then fail('the error is a %s, not a string', type(message)) end
  check.matches(message, pattern)
end

function check.quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

-- Returns a shell command's output, both streams together, and its exit status.
function check.shell(command)
  local pipe = assert(io.popen(('(%s) 2>&1; printf "\\n%%s" $?'):format(command)))
  local output = pipe:read('*a')
  pipe:close()
  local text, status = output:match('^(.*)\n(%d+)$')
  return text, tonumber(status)
end

check.root = check.shell(('cd %s && printf %%s "$PWD"'):format(check.quote(root)))
check.clth = check.quote(check.root .. '/bin/clth')

-- Runs Lua code in a new clth, after assignments such as 'CLTORCH_FUSION=0'.
function check.script(code, environment)
  local command = 'CLTORCH_QUIET=1 %s %s -e %s </dev/null'
  return check.shell(command:format(environment or '', check.clth, check.quote(code)))
end

-- Calls fn(folder) with an empty folder, which is removed afterwards.
function check.withFolder(fn)
  local folder = check.shell('mktemp -d'):gsub('\n$', '')
  local ok, message = xpcall(fn, debug.traceback, folder)
  check.shell('rm -rf ' .. check.quote(folder))
  if not ok then error(message, 0) end
end

function check.readFile(path)
  local file = assert(io.open(path, 'rb'))
  local bytes = file:read('*a')
  file:close()
  return bytes
end

function check.writeFile(path, bytes)
  local file = assert(io.open(path, 'wb'))
  assert(file:write(bytes))
  assert(file:close())
end

return check
