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

---Reads a method's options, before the objective can change them.
---@param config table?
---@param defaults table<string, any> with false for an option that has none
---@return table options
function method.options(config, defaults)
  local options = {}
  for name, default in pairs(defaults) do
    local value = config and config[name] or default
    if value ~= value then error(('optim: %s is NaN'):format(name), 0) end
    options[name] = value
  end
  return options
end

---Makes a method that evaluates the objective once, applies weight decay, and takes one step.
---@param defaults table<string, any> as for `options`
---@param counter string? the field of the state that counts the steps already taken
---@param step fun(x: torch.Tensor, gradient: torch.Tensor, options: table, state: table)
---@param prepare? fun(x: torch.Tensor, options: table, state: table) runs before the objective
---@return optim.Method
function method.stepping(defaults, counter, step, prepare)
  defaults.weightDecay = 0
  return function(objective, x, config, state)
    local options = method.options(config, defaults)
    state = state or config or {}
    if counter then state[counter] = state[counter] or 0 end
    if prepare then prepare(x, options, state) end
    local loss, gradient = method.evaluate(objective, x)
    if options.weightDecay ~= 0 then gradient:add(options.weightDecay, x) end
    step(x, gradient, options, state)
    if counter then state[counter] = state[counter] + 1 end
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

---@param options table
---@param steps integer
---@return number rate the learning rate, decayed by the steps already taken
function method.rate(options, steps)
  return options.learningRate / (1 + steps * options.learningRateDecay)
end

return method
