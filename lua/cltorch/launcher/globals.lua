-- The globals that `th` gives to scripts.

local globals = {}

function globals.install()
  _G.torch = require 'torch'
end

return globals
