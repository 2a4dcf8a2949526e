-- Random programs over aliasing views of a few storages, with reads in between. They fail
-- when work is fused, delayed or reordered across a dependency.
--
-- Every operand is an n x n view. The generator tracks which storage cells each view covers,
-- so the source of a step is either its destination or disjoint from it, and it tracks a
-- bound on each storage, so values stay small. Every step is continuous in its inputs.

local case = ...

local PROGRAMS = 32
local STORAGES = 3
local VIEWS_PER_STORAGE = 5
local MAX_BOUND = 3

-- Views -----------------------------------------------------------------------------------

-- Each is function(flat, n, i, j), cutting a view from 4n^2 elements, with i and j in [0, n].
-- It returns the view, its zero-based offset and its two strides.
local CUTS = {
  function(flat, n, i, j) -- a window of a 2n x 2n matrix
    return flat:view(2 * n, 2 * n):sub(i + 1, i + n, j + 1, j + n), 2 * n * i + j, 2 * n, 1
  end,
  function(flat, n, i, j) -- a contiguous run
    local offset = 2 * n * i + j
    return flat:narrow(1, offset + 1, n * n):view(n, n), offset, n, 1
  end,
  function(flat, n, i) -- every fourth element
    return flat:view(n, n, 4):select(3, i % 4 + 1), i % 4, 4 * n, 4
  end,
}

local function describe(tensor, storage, offset, rowStride, columnStride)
  local cells = {}
  for row = 0, tensor:size(1) - 1 do
    for column = 0, tensor:size(2) - 1 do
      cells[offset + row * rowStride + column * columnStride] = true
    end
  end
  return {
    tensor = tensor,
    storage = storage,
    cells = cells,
    offset = offset,
    rowStride = rowStride,
    columnStride = columnStride,
  }
end

local function transposed(view)
  return describe(view.tensor:t(), view.storage, view.offset, view.columnStride, view.rowStride)
end

local function disjoint(a, b)
  if a.storage ~= b.storage then return true end
  for cell in pairs(a.cells) do
    if b.cells[cell] then return false end
  end
  return true
end

local function identical(a, b)
  return a.storage == b.storage
    and a.offset == b.offset
    and a.rowStride == b.rowStride
    and a.columnStride == b.columnStride
end

-- Steps -----------------------------------------------------------------------------------

-- Each is function(d, a, b, s, p): destination, two sources, a scalar with 0.5 <= |s| <= 1
-- and the program. It returns a bound on d, given that p.bound bounds all three operands.
local IN_PLACE = {
  function(d, _, _, s, p)
    d:add(s)
    return p.bound + 1
  end,
  function(d, _, _, s, p)
    d:mul(s)
    return p.bound
  end,
  function(d, _, _, _, p)
    d:abs():neg():add(0.5)
    return p.bound + 0.5
  end,
  function(d, a, _, _, p)
    d:copy(a)
    return p.bound
  end,
  function(d, a, _, s, p)
    d:add(s, a)
    return 2 * p.bound
  end,
  function(d, a, b, s, p)
    d:add(a, s, b)
    return 2 * p.bound
  end,
  function(d, a, _, s, p)
    d:mul(a, s)
    return p.bound
  end,
  function(d, a, _, _, p)
    d:cmul(a)
    return p.bound ^ 2
  end,
  function(d, a, b, s, p)
    d:addcmul(s / 2, a, b)
    return p.bound + p.bound ^ 2 / 2
  end,
  function(d, a, _, _, p)
    d:cmax(a)
    return p.bound
  end,
  function(d, a, b, _, p)
    d:lerp(a, b, 0.25)
    return p.bound
  end,
  function(d, a)
    d:sin(a)
    return 1
  end,
  function(d, a)
    d:sigmoid(a):mul(2):add(-1)
    return 1
  end,
  function(d, a, b, _, p)
    d:copy(a - b)
    return 2 * p.bound
  end,
  function(d, _, _, _, p)
    d:copy(d:t():clone())
    return p.bound
  end,
  function(d, a, _, _, p)
    d:csub(a:mean(p.t.int(1, 2)):expandAs(d))
    return 2 * p.bound
  end,
  function(d, a, _, _, p)
    d:add(-a:mean())
    return 2 * p.bound
  end,
  function(d, _, _, s, p)
    d:select(p.t.int(1, 2), p.index()):fill(s)
    return p.bound
  end,
  function(d, _, _, s, p)
    d[{ p.index(), p.index() }] = s
    return p.bound
  end,
  function(d, _, _, s, p)
    d[1]:add(s, d[p.n])
    return 2 * p.bound
  end,
  function(d, _, _, s, p)
    d:maskedFill(p.mask, s)
    return p.bound
  end,
  function(d, a, _, _, p)
    d:copy(a:index(2, p.t.indices(p.n, p.n)))
    return p.bound
  end,
  function(d, _, _, _, p) -- the host tensor changes right after the upload
    local host = p.t.host(p.n, p.n)
    d:copy(host)
    host:zero()
    return 1
  end,
}

-- The same, for operations that read other cells than the one they write.
local ACROSS_CELLS = {
  function(d, a, b, s, p)
    d:addmm(0.5, s / p.n, a, b)
    return p.bound / 2 + p.bound ^ 2
  end,
  function(d, a, b, s, p)
    d[p.index()]:addmv(s / p.n, a, b[1])
    return p.bound + p.bound ^ 2
  end,
  function(d, a, _, _, p)
    d:cumsum(a, p.t.int(1, 2)):div(p.n)
    return p.bound
  end,
  function(d, a, _, _, p)
    d:narrow(1, p.index(), 1):mean(a, 1)
    return p.bound
  end,
  function(d, a, _, s, p)
    d:add(s, a:narrow(2, p.index(), 1):expandAs(d))
    return 2 * p.bound
  end,
  function(d, a, _, _, p)
    d:indexCopy(1, p.t.uniqueIndices(p.n, p.n), a)
    return p.bound
  end,
}

-- Each is function(a, b, s, p) and returns a new tensor and a bound on it.
local OUT_OF_PLACE = {
  function(a, _, _, p)
    return a:clone(), p.bound
  end,
  function(a, b, s, p)
    return (a + b * s) / 2, p.bound
  end,
  function(a, b)
    return torch.cmul(a, b):tanh(), 1
  end,
  function(a)
    return torch.cos(a), 1
  end,
  function(a, b, _, p)
    return torch.mm(a, b):div(p.n):clamp(-2, 2), 2
  end,
}

-- Each is function(a, b, p). The last two are only looked at when the program has ended.
local READS = {
  function(a, _, p)
    return a:sum() / p.n ^ 2
  end,
  function(a, b, p)
    return a:dot(b) / p.n ^ 2
  end,
  function(a)
    return a:max()
  end,
  function(a, _, p)
    return a[{ p.index(), p.index() }]
  end,
  function(a, _, p)
    return torch.FloatTensor(p.n, p.n):copy(a)
  end,
  function(a)
    return a:sum(2)
  end,
  function(a, b)
    return torch.add(a, 2, b)
  end,
}

-- Programs --------------------------------------------------------------------------------

local function newProgram(t)
  local n = t.int(3, 13)
  local p = { t = t, n = n, views = {}, flats = {}, reads = {}, mask = t.rand(n, n):gt(0.4) }
  function p.index()
    return t.int(1, n)
  end
  for s = 1, STORAGES do
    local storage = { bound = 1 }
    p.flats[s] = t.rand(4 * n * n)
    for _ = 1, VIEWS_PER_STORAGE do
      local tensor, offset, rowStride, columnStride =
        t.pick(CUTS)(p.flats[s], n, t.int(0, n), t.int(0, n))
      table.insert(p.views, describe(tensor, storage, offset, rowStride, columnStride))
    end
  end
  return p
end

-- Half of the time, picks a view of the storage written last, so that steps depend on their
-- neighbours. `allowed` filters the choice.
local function pickView(p, allowed)
  local t, all, recent = p.t, {}, {}
  local flip = t.int(1, 3) == 1
  for _, view in ipairs(p.views) do
    if flip then view = transposed(view) end
    if not allowed or allowed(view) then
      table.insert(all, view)
      if view.storage == p.written then table.insert(recent, view) end
    end
  end
  return t.pick(#recent > 0 and t.int(0, 1) == 1 and recent or all)
end

local function scalar(t)
  return t.pick({ -1, 1 }) * t.number(0.5, 1)
end

local function write(p, steps, mayAlias)
  local d = pickView(p)
  local function allowed(view)
    return disjoint(view, d) or mayAlias and identical(view, d)
  end
  local a, b = pickView(p, allowed), pickView(p, allowed)
  p.bound = math.max(d.storage.bound, a.storage.bound, b.storage.bound)
  local bound = p.t.pick(steps)(d.tensor, a.tensor, b.tensor, scalar(p.t), p)
  if bound > MAX_BOUND then
    d.tensor:tanh()
    bound = 1
  end
  d.storage.bound, p.written = math.max(d.storage.bound, bound), d.storage
end

-- The new tensor joins the views.
local function create(p)
  local a, b = pickView(p), pickView(p)
  p.bound = math.max(a.storage.bound, b.storage.bound)
  local tensor, bound = p.t.pick(OUT_OF_PLACE)(a.tensor, b.tensor, scalar(p.t), p)
  p.written = { bound = bound }
  table.insert(p.views, describe(tensor, p.written, 0, p.n, 1))
end

local function read(p)
  table.insert(p.reads, p.t.pick(READS)(pickView(p).tensor, pickView(p).tensor, p))
end

-- Lets the collector take the newest created tensor, on which later results may depend.
local function forget(p)
  if #p.views > STORAGES * VIEWS_PER_STORAGE then table.remove(p.views) end
  collectgarbage()
end

local function step(p)
  local roll = p.t.int(1, 100)
  if roll <= 58 then
    write(p, IN_PLACE, true)
  elseif roll <= 72 then
    write(p, ACROSS_CELLS, false)
  elseif roll <= 85 then
    create(p)
  elseif roll <= 97 then
    read(p)
  else
    forget(p)
  end
end

for number = 1, PROGRAMS do
  case(('%02d'):format(number), function(t)
    local p = newProgram(t)
    for _ = 1, t.int(20, 60) do
      step(p)
    end
    local created = {}
    for i = STORAGES * VIEWS_PER_STORAGE + 1, #p.views do
      table.insert(created, p.views[i].tensor)
    end
    return p.reads, p.flats, created
  end)
end
