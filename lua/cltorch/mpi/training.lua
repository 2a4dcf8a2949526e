-- Data-parallel training: every rank takes the same step, from the mean of all ranks' gradients.

-- The methods of optim that take (objective, x, ...) and follow a gradient.
local METHODS = 'adadelta adagrad adam adamax asgd cg lbfgs nag rmsprop rprop sgd'

local function checkWeight(name, weight)
  if weight == nil or (type(weight) == 'number' and weight >= 0 and weight < math.huge) then
    return weight or 1
  end
  error(('%s: the weight must be a number of at least 0, got %s'):format(name, tostring(weight)), 3)
end

---Adds `average` and `parallelize` to the module.
---@param mpi table
return function(mpi)
  ---Makes an objective return the means of its loss and gradient over all ranks.
  ---@param objective optim.Objective
  ---@param weight? number this rank's share, such as the size of its batch; 1 unless given
  ---@return optim.Objective
  function mpi.average(objective, weight)
    weight = checkWeight('average', weight)
    if mpi.size() == 1 then return objective end
    local function averaged(loss, gradient, ...)
      if type(loss) ~= 'number' or not torch.isTensor(gradient) then
        local message = 'average: the objective must return a number and a tensor, got %s and %s'
        error(message:format(torch.type(loss), torch.type(gradient)), 0)
      end
      -- The gradient goes first, so that no rank waits for another while its device has work left.
      mpi.allreduce(gradient:mul(weight))
      local totals = mpi.allreduce(torch.DoubleTensor({ weight * loss, weight }))
      if totals[2] == 0 then error('average: the weight is 0 in every rank', 0) end
      return totals[1] / totals[2], gradient:div(totals[2]), ...
    end
    return function(...)
      return averaged(objective(...))
    end
  end

  local started = setmetatable({}, { __mode = 'k' })
  local wrappers = setmetatable({}, { __mode = 'k' })

  local function wrap(method, weight)
    -- Averaging twice would cost twice.
    method = wrappers[method] or method
    local function wrapper(objective, x, ...)
      if not started[x] then started[mpi.broadcast(x, 0)] = true end
      return method(mpi.average(objective, weight), x, ...)
    end
    wrappers[wrapper] = method
    return wrapper
  end

  ---Makes optim's methods data-parallel. The first step on a tensor copies it from rank 0.
  ---@generic T: table|optim.Method
  ---@param target T the package, which is changed in place, or one method
  ---@param weight? number as for `average`
  ---@return T
  function mpi.parallelize(target, weight)
    weight = checkWeight('parallelize', weight)
    if type(target) == 'function' then return wrap(target, weight) end
    if type(target) ~= 'table' or not target.sgd then
      error(('parallelize: expected optim or a method of it, got %s'):format(torch.type(target)), 2)
    end
    for name in METHODS:gmatch('%S+') do
      target[name] = target[name] and wrap(target[name], weight)
    end
    return target
  end
end
