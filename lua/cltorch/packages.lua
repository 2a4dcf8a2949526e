-- Offers the Torch7-compatible packages under their usual names. The searcher comes last, so
-- the packages of a real Torch7 win wherever one is installed.

local OFFERED = {
  dok = true,
  graph = true,
  hdf5 = true,
  image = true,
  loadcaffe = true,
  nn = true,
  nngraph = true,
  optim = true,
  paths = true,
  sys = true,
  tds = true,
  threads = true,
  torch = true,
  xlua = true,
}

-- Torch7's packages have parts that scripts require by name: the package, and its field if the part
-- returns one.
local PARTS = {
  ['dok.inline'] = { 'dok' },
  libpaths = { 'paths' },
  libsys = { 'sys' },
  libtorch = { 'torch' },
  ['sys.colors'] = { 'sys', 'COLORS' },
  ['sys.fpath'] = { 'sys', 'fpath' },
  ['torch.CmdLine'] = { 'torch' },
  ['torch.FFInterface'] = { 'torch' },
  ['torch.File'] = { 'torch' },
  ['torch.Tensor'] = { 'torch' },
  ['torch.TestSuite'] = { 'torch' },
  ['torch.Tester'] = { 'torch' },
  ['xlua.OptionParser'] = { 'xlua' },
  ['xlua.Profiler'] = { 'xlua' },
}

local function loadPart(name)
  local package, field = unpack(PARTS[name])
  local members = require(package)
  return field and members[field] or members
end

local function searcher(name)
  if PARTS[name] then return loadPart end
  if not OFFERED[name:match('^[^.]*')] then return nil end
  local ours = 'cltorch.' .. name
  if not package.searchpath(ours, package.path) then
    return ("\n\tno module '%s' in cltorch"):format(ours)
  end
  return function()
    return require(ours)
  end
end

table.insert(package.loaders, searcher)

return OFFERED
