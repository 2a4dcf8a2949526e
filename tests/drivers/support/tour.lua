-- Runs the self-test's quick cases, which reach every kernel:  clth tour.lua [PATTERN]
-- It prints only failures. A new kernel needs a quick case in lua/cltorch/selftest/cases.

local selftest = require 'cltorch.selftest'

local outcomes = selftest.check { quick = true, only = arg[1] }
local failures = selftest.failures(outcomes)
for _, failure in ipairs(failures) do
  print(failure)
end
os.exit(#outcomes > 0 and #failures == 0 and 0 or 1)
