-- Offers the Torch7-compatible packages under their usual names. The searcher comes last, so
-- the packages of a real Torch7 win wherever one is installed.

local OFFERED = {
  graph = true,
  image = true,
  nn = true,
  nngraph = true,
  optim = true,
  paths = true,
  sys = true,
  torch = true,
  xlua = true,
}

local function searcher(name)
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
