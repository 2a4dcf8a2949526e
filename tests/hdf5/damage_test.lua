-- Cut and corrupted files, in a process whose memory and time are capped.

local test, check = ...

local SCRIPT = [[
  require 'hdf5'
  local source, path = %q, %q
  local whole = assert(io.open(source, 'rb')):read('*a')
  local function attempt(bytes)
    local out = assert(io.open(path, 'wb'))
    out:write(bytes)
    out:close()
    local file
    local ok, cause = pcall(function()
      file = hdf5.open(path, 'r')
      for name in ('layouts text odd wide'):gmatch('%%a+') do file:read(name):all() end
    end)
    if file then file:close() end
    assert(ok or cause:find('^hdf5: ') and not cause:find('internal error'), cause)
    return ok
  end
  assert(attempt(whole))
  for length = 0, #whole - 1, 499 do assert(not attempt(whole:sub(1, length)), length) end
  torch.manualSeed(1)
  local refused = 0
  for _ = 1, 300 do
    local at = torch.random(#whole - 4)
    local noise = string.char(torch.random(0, 255)):rep(torch.random(4))
    local damaged = whole:sub(1, at) .. noise .. whole:sub(at + #noise + 1)
    if not attempt(damaged) then refused = refused + 1 end
  end
  io.write(refused)
]]

-- Calls body with a dataset of old.h5, in which all such bytes have been replaced.
local function withDamage(bytes, replacement, body)
  local whole = check.readFile(check.root .. '/tests/hdf5/files/old.h5')
  check.withFolder(function(folder)
    check.writeFile(folder .. '/x.h5', (whole:gsub(bytes:gsub('%z', '%%z'), replacement)))
    local file = require('hdf5').open(folder .. '/x.h5', 'r')
    body(file:read('layouts/unlimited'))
    file:close()
  end)
end

test('a chunk size that was damaged takes no memory', function()
  local chunk = '\2\0\0\0\3\0\0\0\4\0\0\0\4\0\0\0'
  withDamage(chunk, '\0\0\0\4' .. chunk:sub(5), function(dataset)
    check.raises('a chunk claims 3221225472 bytes', dataset.partial, dataset, 1, 1, 1)
  end)
end)

test('a number of rows that was damaged takes no time', function()
  local shape = '\3' .. ('\0'):rep(7) .. '\4' .. ('\0'):rep(7) .. '\5'
  withDamage(shape, '\0\0\8' .. shape:sub(4), function(dataset)
    check.raises('too small for %d+ chunks', dataset.all, dataset)
  end)
end)

for _, name in ipairs { 'old.h5', 'new.h5' } do
  test('damage to ' .. name .. ' is an error at worst', function()
    check.withFolder(function(folder)
      local script = SCRIPT:format(check.root .. '/tests/hdf5/files/' .. name, folder .. '/x.h5')
      local output = check.script(script, 'sh -c \'ulimit -v 2000000; ulimit -t 60; exec "$@"\' sh')
      assert((tonumber(output) or 0) > 10, output)
    end)
  end)
end
