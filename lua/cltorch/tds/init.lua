-- Torch7's `tds` package: containers outside Lua's heap, which threads can share.

require 'cltorch'
local container = require 'cltorch.tds.container'

local tds = {
  AtomicCounter = require 'cltorch.tds.atomic',
  C = container.C,
  Hash = require 'cltorch.tds.hash',
  Vec = require 'cltorch.tds.vec',
}
tds.atomic_counter, tds.hash, tds.vec = tds.AtomicCounter, tds.Hash, tds.Vec

return tds
