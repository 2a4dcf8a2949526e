-- Files that earlier releases saved still load, and their contents still work. Each folder that is
-- named after a version holds what that version's `clth tests/saved/save.lua FOLDER` wrote.

local test, check = ...

local work = dofile(check.root .. '/tests/saved/work.lua')

for version in paths.files(check.root .. '/tests/saved', '^%d') do
  local folder = ('%s/tests/saved/%s/'):format(check.root, version)

  for _, format in ipairs({ 'binary', 'ascii' }) do
    local function loads(name, body)
      test(('%s: %s, in %s'):format(version, name, format), function()
        body(torch.load(('%s%s_%s.t7'):format(folder, name, format), format))
      end)
    end

    loads('tensors', function(saved)
      check.equal(torch.type(saved.matrix), 'torch.ClTensor')
      check.equal(saved.matrix, { { 1, 2, 3 }, { 4, 5, 6 } })
      saved.column:fill(0.1)
      check.close(saved.turned, { { 1, 4 }, { 0.1, 0.1 }, { 3, 6 } })
      check.close({ saved.storage[5], saved.repeated[2][2] }, { 0.1, 0.1 })
      check.equal(saved.empty:dim(), 0)
    end)

    for name in pairs(work.models) do
      loads(name, function(saved)
        check.equal(saved.model:type(), 'torch.ClTensor')
        check.close(work.train(saved), saved.nextLosses, 1e-4)
      end)
    end

    loads('states', function(saved)
      for name in pairs(work.methods) do
        check.close(work.descend(name, saved[name]), saved[name].nextPoint, 1e-4)
      end
    end)
  end

  test(version .. ": cudnn's layers", function()
    local code = "require 'cudnn' local saved = torch.load(%q)"
      .. ' assert(saved.model:forward(saved.input):dist(saved.output) < 1e-4)'
      .. ' saved.model:backward(saved.input, saved.output)'
    local command = '%s --cuda-as-cl -e %s'
    local output, status =
      check.shell(command:format(check.clth, check.quote(code:format(folder .. 'cudnn.t7'))))
    assert(status == 0, output)
    local saved = torch.load(folder .. 'cudnn.t7')
    check.close(saved.model:forward(saved.input), saved.output, 1e-4)
  end)

  test(version .. ': the character LSTM resumes', function()
    check.withFolder(function(scratch)
      check.writeFile(scratch .. '/char_lstm.t7', check.readFile(folder .. 'char_lstm.t7'))
      local output, status = check.shell(work.charLstm(check.root, scratch, '6 -resume'))
      assert(status == 0, output)
      local expected = torch.load(folder .. 'char_lstm_later.t7')
      check.close(torch.load(scratch .. '/char_lstm.t7').parameters, expected.parameters, 1e-4)
    end)
  end)
end
