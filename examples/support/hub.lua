-- Downloads files from the Hugging Face Hub with curl, once.

local hub = {}

local function quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

local function cacheFolder(repository)
  local caches = os.getenv('XDG_CACHE_HOME') or paths.concat(paths.home, '.cache')
  return paths.concat(caches, 'cltorch-models', repository)
end

---@param name string
---@return boolean
function hub.isRepository(name)
  return name:find('^%w[%w_.-]*/%w[%w_.-]*$') ~= nil
end

---@param repository string such as 'timm/resnet18.a1_in1k'
---@param file string
---@return string? path
---@return string? problem
function hub.fetch(repository, file)
  local folder = cacheFolder(repository)
  local path = paths.concat(folder, file)
  if paths.filep(path) then return path end

  local site = os.getenv('HF_ENDPOINT') or 'https://huggingface.co'
  local url = ('%s/%s/resolve/main/%s'):format(site, repository, file)
  io.stderr:write(('downloading %s\n'):format(url))
  paths.mkdir(folder)
  -- A download that breaks off never gets the file's name.
  local partial = ('%s.%s.part'):format(path, ('%p'):format({}))
  local command = 'curl --fail --location --silent --show-error --connect-timeout 20'
    .. ' --speed-limit 1 --speed-time 120 --output %s --url %s 2>&1 && echo done'
  local output = sys.execute(command:format(quote(partial), quote(url)))
  if output:find('done$') and os.rename(partial, path) then return path end
  os.remove(partial)
  return nil, ('cannot download %s: %s'):format(url, output)
end

return hub
