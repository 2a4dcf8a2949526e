-- What the gradient methods share.

local method = {}

---@alias optim.Objective fun(x: torch.Tensor): number, torch.Tensor

---Takes (objective, x, config, state), and returns x and a list of losses.
---@alias optim.Method fun(f: optim.Objective, x: torch.Tensor, ...: table): torch.Tensor, number[]

---@param objective optim.Objective
---@param x torch.Tensor
---@return number loss
---@return torch.Tensor gradient
function method.evaluate(objective, x)
  local loss, gradient = objective(x)
  if not torch.isTensor(gradient) then
    error(
      ('the objective must return a loss and a gradient, got %s'):format(torch.type(gradient)),
      0
    )
  end
  if gradient:nElement() ~= x:nElement() then
    error(
      ('the gradient has %d elements, and x has %d'):format(gradient:nElement(), x:nElement()),
      0
    )
  end
  return loss, gradient
end

---Makes a method that evaluates the objective once, applies weight decay, and takes one step.
---@param step fun(x: torch.Tensor, gradient: torch.Tensor, config: table, state: table)
---@return optim.Method
function method.stepping(step)
  return function(objective, x, config, state)
    config = config or {}
    local loss, gradient = method.evaluate(objective, x)
    if (config.weightDecay or 0) ~= 0 then gradient:add(config.weightDecay, x) end
    step(x, gradient, config, state or config)
    return x, { loss }
  end
end

---@param state table
---@param name string
---@param like torch.Tensor
---@param value? number fills a new tensor, 0 unless given
---@return torch.Tensor buffer `state[name]`, made at first use
function method.buffer(state, name, like, value)
  state[name] = state[name] or like.new():resizeAs(like):fill(value or 0)
  return state[name]
end

---Counts one more step in `state[counter]`.
---@param config table
---@param state table
---@param counter string
---@return number rate the learning rate, decayed by the steps before this one
function method.nextRate(config, state, counter)
  local steps = state[counter] or 0
  state[counter] = steps + 1
  return (config.learningRate or 1e-3) / (1 + steps * (config.learningRateDecay or 0))
end

return method
