-- FISTA with backtracking (Beck and Teboulle, 2009), for a smooth plus a non-smooth function.

-- Raises `L` until the quadratic model bounds the function at the proximal point.
local function backtrack(smooth, proximal, y, point, L, params)
  local loss, gradient = smooth(y, 'dx')
  gradient = gradient:clone()
  local bound
  for tries = 1, params.maxline or 20 do
    proximal(point:add(y, -1 / L, gradient), L)
    local move = point - y
    bound = loss + gradient:dot(move) + L / 2 * move:dot(move)
    if smooth(point) <= bound or tries == (params.maxline or 20) then return L, tries, bound end
    L = L * (params.Lstep or 1.5)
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
  local y, point, previous = x:clone():zero(), x:clone():zero(), x:clone():zero()
  local history, momentum, L = {}, 1, params.L or 0.1
  for iteration = 1, params.maxiter or 50 do
    local tries, bound
    L, tries, bound = backtrack(smooth, proximal, y, point, L, params)
    local nextMomentum = params.doFistaUpdate == false and 1
      or (1 + math.sqrt(1 + 4 * momentum ^ 2)) / 2
    y:add(point, -1, previous):mul((momentum - 1) / nextMomentum):add(point)
    previous:copy(point)
    x:copy(point)
    momentum, params.L = nextMomentum, L

    local record = { nline = tries, L = L, Q = bound, Fply = smooth(y), Gply = rough(y) }
    record.F, history[iteration] = record.Fply + record.Gply, record
    if params.verbose then
      record.xk, record.y = point:clone(), y:clone()
      print(('iteration %d: F = %g, L = %g'):format(iteration, record.F, L))
    end
    if
      iteration > 1 and math.abs(record.F - history[iteration - 1].F) <= (params.errthres or 1e-4)
    then
      break
    end
  end
  return x:copy(y), history
end

return { FistaLS = FistaLS }
