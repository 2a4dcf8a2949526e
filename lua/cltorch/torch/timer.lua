-- torch.Timer, torch.tic and torch.toc.

---@class torch.Times
---@field real number wall-clock seconds
---@field user number processor seconds in the program, summed over its threads
---@field sys number processor seconds in the system

---@return torch.Times
local function now()
  local real, user, system = require('cltorch.load_native').clock()
  return { real = real, user = user, sys = system }
end

return function(torch)
  ---@class torch.Timer
  ---@field private total torch.Times counted before the last stop
  ---@field private started? torch.Times absent while stopped
  local Timer = torch.class('torch.Timer')

  function Timer:__init()
    self.started = now()
    self:reset()
  end

  ---Counts from zero again. A stopped timer stays stopped.
  ---@return torch.Timer self
  function Timer:reset()
    self.total = { real = 0, user = 0, sys = 0 }
    self.started = self.started and now()
    return self
  end

  ---@return torch.Timer self
  function Timer:stop()
    self.total = self:time()
    self.started = nil
    return self
  end

  ---@return torch.Timer self
  function Timer:resume()
    self.started = self.started or now()
    return self
  end

  ---@return torch.Times
  function Timer:time()
    local current, times = self.started and now(), {}
    for clock, seconds in pairs(self.total) do
      times[clock] = seconds + (current and current[clock] - self.started[clock] or 0)
    end
    return times
  end

  function Timer:__tostring__()
    return ('torch.Timer [status: %s]'):format(self.started and 'running' or 'stopped')
  end

  ---@return number seconds since the epoch
  function torch.tic()
    return now().real
  end

  ---@param start number a result of `torch.tic`
  ---@return number seconds since then
  function torch.toc(start)
    if type(start) ~= 'number' then
      error('torch.toc: expected the result of torch.tic, got ' .. type(start), 2)
    end
    return now().real - start
  end
end
