-- Trains the character LSTM for the tests that compare ways of sharing its batches.

local check = ...

local support = {}

-- 50 sequences do not divide evenly among 3 devices or 4 ranks.
local SGD = '-text text -optimizer sgd -rate 1 -sample 0 -iterations 20 '

support.script = check.clth .. ' ' .. check.quote(check.root .. '/examples/char_lstm.lua')

-- Calls fn(folder), in which the file `text` holds seeded words.
function support.withText(fn)
  check.withFolder(function(folder)
    torch.manualSeed(1)
    local choices, words = ('one two three four five six seven eight nine ten'):split(' '), {}
    for i = 1, 15000 do
      words[i] = choices[torch.random(#choices)]
    end
    check.writeFile(folder .. '/text', table.concat(words, ' '))
    fn(folder)
  end)
end

-- Returns the checkpoint after 20 steps of SGD, and the output. `prefix` goes before the command.
function support.train(folder, prefix, options)
  local command = 'cd %s && CLTORCH_QUIET=1 %s %s %s </dev/null'
  local output, status =
    check.shell(command:format(check.quote(folder), prefix, support.script, SGD .. options))
  assert(status == 0, output)
  return torch.load(folder .. '/char_lstm.t7'), output
end

-- The weights and the layers' memory must agree, and training must have moved them much further.
function support.expectSame(actual, expected, start)
  assert((expected.parameters - start.parameters):abs():max() > 0.1, 'training did nothing')
  local difference = (actual.parameters - expected.parameters):abs():max()
  assert(difference < 1e-4, 'the weights differ by ' .. difference)
  check.close(actual.memory, expected.memory, 1e-3)
end

return support
