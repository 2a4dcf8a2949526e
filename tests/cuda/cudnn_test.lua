-- cudnn's layers, against the same arithmetic written with nn. It runs in a process of its own,
-- because `require 'cudnn'` changes how later files load.

local test, check = ...

test("cudnn's layers and functions", function()
  local command = '%s --cuda-as-cl %s/tests/run.lua %s/tests/cuda/support/cudnn.lua'
  local root = check.quote(check.root)
  local output, status = check.shell(command:format(check.clth, root, root))
  assert(status == 0, output)
  check.matches(output, ' 0 failed, 0 skipped\n$')
end)
