-- Torch7's `threads` package. See docs/threads.md.

require 'cltorch'
local Threads = require 'cltorch.threads.threads'
local locks = require 'cltorch.threads.locks'

require('cltorch.tensor.pointers').passByAddress(torch)

-- The package also stands for the pool's class, as it did in its first versions.
return setmetatable({
  Condition = locks.Condition,
  Mutex = locks.Mutex,
  Thread = require 'cltorch.threads.thread',
  Threads = Threads,
  safe = require 'cltorch.threads.safe',
}, getmetatable(Threads))
