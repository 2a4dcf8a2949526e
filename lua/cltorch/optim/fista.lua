-- FISTA with backtracking (Beck and Teboulle, 2009), for a smooth plus a non-smooth function.

local method = require('cltorch.optim.method')

local DEFAULTS = { L = 0.1, Lstep = 1.5, maxiter = 50, maxline = 20, errthres = 1e-4 }

-- Raises `options.L` until the quadratic model at `params.y` bounds the function at the proximal
-- point, which goes into `x`. If it never does, `x` goes back. Returns the tries and the bound.
local function backtrack(smooth, proximal, x, options, params)
  local y, point = params.y, params.ply
  local loss, gradient = smooth(y, 'dx')
  gradient = gradient:clone()
  for tries = 1, math.huge do
    local L = options.L
    proximal(point:add(y, -1 / L, gradient), L)
    x:copy(point)
    local reached, move = smooth(point), point:add(-1, y)
    local bound = loss + gradient:dot(move) + L / 2 * move:dot(move)
    if reached <= bound then return tries, bound end
    if tries > options.maxline then
      x:copy(params.xkm)
      return tries, bound
    end
    options.L = L * options.Lstep
  end
end

---@param smooth fun(x: torch.Tensor, mode?: 'dx'): number, torch.Tensor? 'dx' asks for a gradient
---@param rough fun(x: torch.Tensor): number
---@param proximal fun(x: torch.Tensor, L: number) applies the proximal step of `rough` in place
---@param x torch.Tensor gives the shape; as in Torch7, the search starts from zero
---@param params? table
---@return torch.Tensor solution
---@return table[] history
local function FistaLS(smooth, rough, proximal, x, params)
  params = params or {}
  local options = method.options(params, DEFAULTS)
  for _, name in ipairs { 'xkm', 'y', 'ply' } do
    method.buffer(params, name, x):resizeAs(x):zero()
  end
  local y, previous, history, momentum = params.y, params.xkm, {}, 1
  for iteration = 1, math.ceil(options.maxiter) do
    local tries, bound = backtrack(smooth, proximal, x, options, params)
    y:copy(x)
    if params.doFistaUpdate then
      local nextMomentum = (1 + math.sqrt(1 + 4 * momentum ^ 2)) / 2
      y:add((1 - momentum) / nextMomentum, previous:add(-1, x))
      previous:copy(x)
      momentum = nextMomentum
    end
    params.L = options.L

    local record = { nline = tries, L = options.L, Q = bound, Fply = smooth(y), Gply = rough(y) }
    record.F, history[iteration] = record.Fply + record.Gply, record
    if params.verbose then
      record.xk, record.y = x:clone(), y:clone()
      print(('iteration %d: F = %g, L = %g'):format(iteration, record.F, record.L))
    end
    if iteration > 1 and math.abs(record.F - history[iteration - 1].F) <= options.errthres then
      break
    end
  end
  x:copy(y)
  return y, history
end

return { FistaLS = FistaLS }
