-- Torch7's `tds` package: containers outside Lua's heap, which threads can share.

local tds = {
  AtomicCounter = require 'cltorch.tds.atomic',
  Hash = require 'cltorch.tds.hash',
  Vec = require 'cltorch.tds.vec',
}
tds.atomic_counter, tds.hash, tds.vec = tds.AtomicCounter, tds.Hash, tds.Vec

-- A real Torch7's threads.sharedserialize would call the C functions of its own tds.
tds.C = setmetatable({}, {
  __index = function()
    error("cltorch's tds has no C library; with Torch7's own threads, install Torch7's tds", 2)
  end,
})

return tds
