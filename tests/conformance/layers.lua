-- Conformance suite for nn, nngraph and optim. Every case name starts with the class or
-- function it is about, so `--only '^Linear '` selects one of them.
--
-- Libraries and classes are looked up while a case runs, never while this file loads, so one
-- that is missing fails only the cases that use it.

local root = debug.getinfo(1, 'S').source:match('^@(.*[/\\])') or './'
local suite = {}
local tools = assert(loadfile(root .. 'support/modules.lua'))(suite)

for part in ('simple spatial containers criterions methods nngraph optim'):gmatch('%S+') do
  assert(loadfile(root .. 'layers/' .. part .. '.lua'))(tools)
end

return suite
