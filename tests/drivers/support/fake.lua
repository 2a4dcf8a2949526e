-- Builds fake_opencl.c, and runs programs on it.

local check = ...

local fake = {}

fake.folder = check.root .. '/tests/drivers/support'
fake.path = check.root .. '/build/fake_opencl.so'
fake.vendors = { 'nvidia', 'amd', 'intel', 'apple', 'mesa' }

-- The part of the self-test that `make test` has time to compile once more, for another device.
fake.tensorTest = [[assert(cltorch.test { only = {
  '^elementwise', '^products', '^memory', '^reductions: [smvd]', '^indexing: [ig]' } })]]

local BUILD = [[out=%s; cd %s && [ -e "$out" ] && [ -z "$(find . -name '*.[ch]' -newer "$out")" ] ||
  { mkdir -p "$(dirname "$out")" &&
    ${CC:-cc} -shared -fPIC -pthread -o "$out.$$" fake_opencl.c -ldl && mv "$out.$$" "$out"; }]]

local path = check.quote(fake.path)
local output, status = check.shell(BUILD:format(path, check.quote(fake.folder)))
assert(status == 0, output)

-- Assignments that put the fake before the real library, then the caller's own.
function fake.environment(assignments)
  local real = check.quote(require('cltorch.load_native').survey().library)
  return ('CLTORCH_QUIET=1 FAKE_LIBRARY=%s CLTORCH_OPENCL_LIBRARY=%s %s '):format(
    real,
    path,
    assignments or ''
  )
end

-- Returns the output and the status of clth with these words.
function fake.clth(assignments, words)
  return check.shell(
    ('%s %s %s </dev/null'):format(fake.environment(assignments), check.clth, words)
  )
end

-- Returns the output of Lua code, which must succeed.
function fake.succeeds(assignments, code)
  local text, exitStatus = fake.clth(assignments, '-e ' .. check.quote(code))
  assert(exitStatus == 0, text)
  return text
end

-- The same, for code that controls the fake through `driver`.
function fake.controls(assignments, code)
  local prelude = ('local driver = dofile(%q) '):format(fake.folder .. '/driver.lua')
  return fake.succeeds(assignments, prelude .. code)
end

-- Runs a script of this folder, and returns its output and status.
function fake.script(assignments, name, words)
  return fake.clth(assignments, check.quote(fake.folder .. '/' .. name) .. ' ' .. (words or ''))
end

return fake
