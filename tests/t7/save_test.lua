-- Saving never ruins the previous file.

local test, check = ...

-- Runs body(path, shell, folder) with 'old' saved at path. shell runs a command in the folder.
local function checkpointTest(name, body)
  test(name, function()
    check.withFolder(function(folder)
      torch.save(folder .. '/model.t7', 'old')
      body(folder .. '/model.t7', function(command)
        return check.shell(('cd %s && %s'):format(check.quote(folder), command))
      end, folder)
    end)
  end)
end

local function clth(code)
  return ('%s -e %s'):format(check.clth, check.quote(code))
end

checkpointTest('an error leaves the old file and nothing else', function(path, shell)
  check.raises('model%.t7>: Unwritable', torch.save, path, { torch.ones(9999), print })
  check.equal(torch.load(path), 'old')
  check.equal(shell('ls -A'), 'model.t7\n')
end)

checkpointTest('a full disk leaves the old file and nothing else', function(path, shell)
  local output =
    shell("trap '' XFSZ; ulimit -f 8; " .. clth("torch.save('model.t7', torch.ones(1e4))"))
  check.matches(output, 'cannot write <model%.t7>.*File too large')
  check.equal(torch.load(path), 'old')
  check.equal(shell('ls -A'), 'model.t7\n')
end)

checkpointTest('a kill leaves the old file', function(path, shell)
  local _, status = shell(clth [[
    local Fatal = torch.class('Fatal')
    function Fatal.write() os.execute('kill -9 $PPID') end
    torch.save('model.t7', {torch.ones(1e4), Fatal.new()})]] .. '; exit $?')
  check.equal(status, 128 + 9)
  check.equal(torch.load(path), 'old')
end)

checkpointTest('permissions are kept', function(path, shell)
  shell('chmod 604 model.t7')
  torch.save(path, 'new')
  check.matches(shell('ls -l model.t7'), '^%-rw%-%-%-%-r%-%-')
  check.equal(torch.load(path), 'new')
end)

checkpointTest('links are followed', function(path, shell, folder)
  shell('ln -s model.t7 near && ln -s "$PWD/near" far && ln -s future dangling && ln -s loop loop')
  torch.save(folder .. '/far', 'new')
  torch.save(folder .. '/dangling', 'made')
  check.equal({ torch.load(path), torch.load(folder .. '/future') }, { 'new', 'made' })
  check.equal(select(2, shell('test -L far && test -L near && test -L dangling')), 0)
  check.raises('symbolic links', torch.save, folder .. '/loop', 1)
end)

checkpointTest('a FIFO is written and read directly', function(_, shell)
  local writer, reader = clth("torch.save('pipe', {'sent'})"), clth("print(torch.load('pipe')[1])")
  check.equal(shell(('mkfifo pipe && { %s & %s; wait; }'):format(writer, reader)), 'sent\n')
  check.equal(select(2, shell('test -p pipe')), 0)
end)

checkpointTest('standard output keeps its order', function(_, shell)
  local code = "print('before') torch.save('/dev/stdout', 7, 'ascii') print('after')"
  check.equal(shell(clth(code) .. ' > out && cat out'), 'before\n1\n7\nafter\n')
end)

checkpointTest(
  'every format keeps a link, and a new file has the usual permissions',
  function(_, shell, folder)
    for _, name in ipairs { 'x.t7', 'x.npy', 'x.safetensors' } do
      shell(('mkdir -p store && ln -s store/../store/%s %s && touch usual'):format(name, name))
      cltorch.save(
        folder .. '/' .. name,
        name:find('safe') and { a = torch.ones(2) } or torch.ones(2)
      )
      check.equal(select(2, shell(('test -L %s && test -s store/%s'):format(name, name))), 0)
      check.equal(shell('ls -l store/' .. name):sub(1, 10), shell('ls -l usual'):sub(1, 10))
    end
  end
)

checkpointTest("cltorch.save refuses another format's name", function(_, shell, folder)
  for _, name in ipairs { 'x.pkl', 'x.H5', 'x.pt', 'x.json', 'x.t7.gz', 'x.npy.gz', 'x.png' } do
    check.raises('names a format that', cltorch.save, folder .. '/' .. name, torch.ones(2))
  end
  check.equal(shell('ls -A'), 'model.t7\n')
  cltorch.save(folder .. '/x.pkl', 1, { format = 'binary' })
  cltorch.save(folder .. '/epoch_0.25.net', 2)
  torch.save(folder .. '/x.h5', 3)
  for i, name in ipairs { 'x.pkl', 'epoch_0.25.net', 'x.h5' } do
    check.equal(torch.load(folder .. '/' .. name), i)
  end
end)

checkpointTest('bad destinations', function(_, _, folder)
  check.raises('absent/x%.t7>: No such file', torch.save, folder .. '/absent/x.t7', 1)
  check.raises('Is a directory', torch.save, folder, 1)
end)
