local test, check = ...

local VERSE = ('the quick brown fox jumps over the lazy dog\n'):rep(60)
local SMALL = '-size 32 -batch 8 -length 12 -rate 0.02 '

-- Calls fn(run, folder) in a folder whose file `text` holds the given bytes.
local function withText(bytes, fn)
  check.withFolder(function(folder)
    check.writeFile(folder .. '/text', bytes)
    local script = check.quote(check.root .. '/examples/char_lstm.lua')
    fn(function(options)
      return check.shell(
        ('cd %s && %s %s %s'):format(check.quote(folder), check.clth, script, options)
      )
    end, folder)
  end)
end

test('it learns a text, reports its progress, and writes a sample', function()
  withText(VERSE, function(run)
    local output, status =
      run(SMALL .. '-text text -iterations 120 -prime "the quick" -temperature 0.1')
    check.equal(status, 0)
    check.matches(output, 'iteration +120 +loss [%d.]+ +%d+ characters/s +0:00 left')
    local before, after = output:match('validation loss ([%d.]+).*validation loss ([%d.]+)')
    assert(tonumber(before) > 3 and tonumber(after) < 0.5, output)
    check.matches(output, 'sample:\nthe quick brown fox jumps')
  end)
end)

test('a resumed run ends exactly as an unbroken one', function()
  withText(VERSE, function(run, folder)
    local options = SMALL .. '-text text -dropout 0.2 -sample 0 '
    run(options .. '-iterations 30 -checkpoint whole.t7')
    run(options .. '-iterations 11')
    check.matches(run('-text text -sample 0 -iterations 30 -resume'), 'resumed .* at iteration 11')
    local whole, resumed = torch.load(folder .. '/whole.t7'), torch.load(folder .. '/char_lstm.t7')
    check.equal({ resumed.iteration, resumed.parameters }, { 30, whole.parameters })
  end)
end)

test('a checkpoint that names no optimiser resumes with Adam', function()
  withText(VERSE, function(run, folder)
    run(SMALL .. '-text text -sample 0 -iterations 6 -checkpoint whole.t7')
    run(SMALL .. '-text text -sample 0 -iterations 3')
    local path = folder .. '/char_lstm.t7'
    local saved = torch.load(path)
    saved.options.optimizer = nil
    torch.save(path, saved)
    run('-text text -sample 0 -iterations 6 -resume -optimizer sgd')
    check.equal(torch.load(path).parameters, torch.load(folder .. '/whole.t7').parameters)
  end)
end)

test('without -text it learns the manual, and without mpirun -distributed trains alone', function()
  withText('', function(run)
    local output, status = run(SMALL .. '-distributed -iterations 2 -sample 0')
    check.equal(status, 0)
    check.matches(output, "cltorch's manual: %d+ bytes.*saved char_lstm.t7")
  end)
end)

test('any bytes will do, and a time budget stops the run', function()
  local bytes = {}
  for byte = 0, 255 do
    bytes[byte + 1] = string.char(byte)
  end
  withText(table.concat(bytes), function(run)
    local output, status = run(SMALL .. '-text text -seconds 0.001 -sample 20')
    check.equal(status, 0)
    check.matches(output, '256 bytes of 256 kinds.*saved char_lstm.t7.*sample:')
  end)
end)

test('the checkpoint never replaces the text, by any name', function()
  withText(VERSE, function(run, folder)
    check.shell(
      ('cd %s && ln -s text soft && ln text hard && ln -s . here'):format(check.quote(folder))
    )
    for _, name in ipairs({ 'text', './text', 'soft', 'hard', 'here/text', '"$PWD"/text' }) do
      for _, options in ipairs({ '-text text -checkpoint ', '-checkpoint text -text ' }) do
        check.matches(run(options .. name), '^char_lstm: .*would overwrite')
      end
    end
    check.equal(check.readFile(folder .. '/text'), VERSE)
  end)
end)

test('a checkpoint is saved through its link, and touches no other file', function()
  withText(VERSE, function(run, folder)
    local inFolder = 'cd ' .. check.quote(folder) .. ' && '
    check.shell(inFolder .. 'mkdir runs && ln -s runs/1.t7 latest && mv text latest.partial')
    local options = SMALL .. '-text latest.partial -checkpoint latest -sample 0 -iterations '
    run(options .. '1')
    run(options .. '2 -resume')
    check.equal(torch.load(folder .. '/runs/1.t7').iteration, 2)
    check.equal((check.shell(inFolder .. 'ls -AF | xargs')), 'latest@ latest.partial runs/\n')
  end)
end)

test('what it cannot use gets a clear message', function()
  withText(VERSE, function(run, folder)
    check.writeFile(folder .. '/empty', '')
    check.writeFile(folder .. '/short', 'hello')
    check.shell('ln -s loop ' .. check.quote(folder .. '/loop'))
    for options, message in pairs({
      ['-text absent'] = 'cannot read absent',
      ['-text .'] = 'cannot read %.',
      ['-text empty'] = 'empty is empty',
      ['-text short'] = 'too short: it has 5 bytes, and training needs at least 102',
      ['-text text -size 0.5'] = '%-size must be a whole number',
      ['-text text -optimizer newton'] = '%-optimizer must be adam or sgd',
      ['-text text -devices 99'] = 'device 99 out of range',
      ['-text text -prime Z'] = '%-prime has the byte 90',
      ['-text text -checkpoint absent/model.t7'] = 'cannot write the checkpoint',
      ['-text text -checkpoint .'] = 'cannot write the checkpoint',
      ['-text text -checkpoint new/'] = 'cannot write the checkpoint',
      ['-text text -checkpoint ""'] = 'cannot write the checkpoint',
      ['-text text -checkpoint text/model.t7'] = 'cannot write the checkpoint',
      ['-text text -checkpoint loop'] = 'cannot write the checkpoint',
      ['-text text -checkpoint ' .. ('n'):rep(300)] = 'cannot write the checkpoint',
      ['-text text -resume'] = 'cannot resume from char_lstm.t7',
      ['-text text -resume -checkpoint short'] = 'cannot resume from short',
    }) do
      local output, status = run(options)
      check.equal(status, 1)
      check.matches(output, '^char_lstm: [^\n]*' .. message)
    end
  end)
end)
