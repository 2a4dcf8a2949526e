-- What to say of a well-known package that is missing: what it is, and how to get it or why it
-- cannot work.

local advice = {}

local function system(debian, rock)
  return ('Run `sudo apt-get install %s`, or `clth --rocks install %s`.'):format(debian, rock)
end

local function rock(name)
  return ('Run `clth --rocks install %s`.'):format(name)
end

local function checkout(repository, first)
  local cure = 'Run `clth --rocks make` in a checkout of github.com/%s%s.'
  return cure:format(repository, first and ', after installing ' .. first or '')
end

local CUDA_NAME = 'To run CUDA code on OpenCL, start it with `clth --cuda-as-cl`.'
local CUDA_CODE = "It cannot work here: it is written in CUDA, for NVIDIA's compiler and cutorch."
local C_API = "It cannot work here: its C code needs Torch7's TH library, which cltorch replaces."
local QT = "It cannot work here: it needs Torch7's qlua. Write pictures with `image.save` instead."

-- By the first part of the module's name: what it is, and the cure.
local KNOWN = {
  cjson = { 'Lua CJSON', system('lua-cjson', 'lua-cjson') },
  lfs = { 'LuaFileSystem', system('lua-filesystem', 'luafilesystem') },
  md5 = { 'a library of checksums', system('lua-md5', 'md5') },
  pl = { 'Penlight', system('lua-penlight', 'penlight') },
  socket = { 'LuaSocket', system('lua-socket', 'luasocket') },
  ['lua-utf8'] = { 'a library for UTF-8 strings', rock('luautf8') },
  moses = { "a library for tables, whose release 2 breaks Torch7's packages", rock('moses 1.6.1') },

  argcheck = {
    "Torch7's checker of arguments",
    checkout('torch/argcheck', 'sundown (github.com/torch/sundown-ffi)'),
  },
  autograd = { 'automatic differentiation', checkout('twitter/torch-autograd') },
  class = { "Torch7's small class system", checkout('torch/class', 'argcheck') },
  classic = { "DeepMind's class system", checkout('deepmind/classic', 'totem') },
  cwrap = { "Torch7's generator of C bindings", checkout('torch/cwrap') },
  dataload = { 'a set of data loaders', checkout('Element-Research/dataload', 'torchx and moses') },
  display = { 'a viewer of pictures in a browser', checkout('szym/display') },
  dpnn = {
    'a set of extensions to nn',
    checkout('Element-Research/dpnn', 'torchx and moses 1.6.1'),
  },
  gnuplot = { "Torch7's interface to Gnuplot", checkout('torch/gnuplot') },
  graphicsmagick = { 'an interface to GraphicsMagick', checkout('clementfarabet/graphicsmagick') },
  json = { 'a reader and writer of JSON', checkout('clementfarabet/lua---json') },
  matio = { "a reader of MATLAB's files", checkout('soumith/matio-ffi.torch') },
  mnist = { 'the MNIST digits', checkout('andresy/mnist') },
  nninit = { 'a set of initialisers for nn', checkout('Kaixhin/nninit') },
  optnet = { 'an optimiser of the memory of networks', checkout('fmassa/optimize-net') },
  pprint = { 'a pretty printer', checkout('deepmind/lua-pprint') },
  rnn = { 'a set of recurrent layers for nn', checkout('Element-Research/rnn', 'dpnn') },
  sundown = { 'a renderer of Markdown', checkout('torch/sundown-ffi') },
  torchnet = { 'a framework for training', checkout('torchnet/torchnet', 'argcheck') },
  torchx = { 'a set of extensions to torch', checkout('nicholas-leonard/torchx') },
  totem = { "DeepMind's test framework", checkout('deepmind/torch-totem') },
  unsup = { 'a package for unsupervised learning', checkout('koraykv/unsup') },

  cudnn = { "Torch7's interface to cuDNN", CUDA_NAME },
  cunn = { "nn's CUDA backend", CUDA_NAME },
  cutorch = { "Torch7's CUDA tensors", CUDA_NAME },

  ccn2 = { "an interface to cuda-convnet2's kernels", CUDA_CODE },
  cunnx = { 'a set of experimental CUDA layers', CUDA_CODE },
  fbcunn = { "Facebook's CUDA layers", CUDA_CODE },
  inn = { "IMAGINE's layers for detection", CUDA_CODE },
  nccl = { "an interface to NVIDIA's collectives", CUDA_CODE },

  audio = { 'a reader of sound files', C_API },
  caffe = { 'an interface to Caffe, whose models `loadcaffe` reads', C_API },
  camera = { 'an interface to webcams', C_API },
  csvigo = { 'a reader and writer of CSV', C_API },
  cv = { 'an interface to OpenCV', C_API },
  fbnn = { "Facebook's layers", C_API },
  ipc = { "Twitter's parallel computing", C_API },
  mattorch = { 'an interface to MATLAB, whose version 7.3 files `hdf5` reads', C_API },
  nnx = { 'a set of experimental layers', C_API },
  stn = { 'a set of spatial transformer layers', C_API },

  qt = { "Torch7's interface to Qt", QT },
  qtgui = { "a part of Torch7's interface to Qt", QT },
  qttorch = { "a part of Torch7's interface to Qt", QT },
  qtuiloader = { "a part of Torch7's interface to Qt", QT },
  qtwidget = { "a part of Torch7's interface to Qt", QT },
}

---@param name string of a package
---@return boolean
function advice.isInstalled(name)
  local found = package.loaded[name]
    or package.searchpath(name, package.path)
    or package.searchpath(name, package.cpath)
  return found ~= nil
end

---@param name string of a package
---@return string? title if the package is well known, and missing
---@return string? cure
function advice.ifMissing(name)
  if not KNOWN[name] or advice.isInstalled(name) then return nil end
  return unpack(KNOWN[name])
end

---A searcher that fails with two lines, where `require` would list every path that it tried.
---@param name string of a module
---@return function? loader from a searcher that a script has added after this one
function advice.searcher(name)
  local packageName = name:match('^[^./]*')
  local title, cure = advice.ifMissing(packageName)
  -- A program may have a folder of its own under a well-known name.
  if not title or (name ~= packageName and require('paths').dirp(packageName)) then return nil end

  local isLater = false
  for _, searcher in ipairs(package.loaders) do
    local loader = isLater and searcher(name)
    if type(loader) == 'function' then return loader end
    isLater = isLater or searcher == advice.searcher
  end
  error(("module '%s' not found: %s is %s.\n%s"):format(name, packageName, title, cure), 3)
end

---@param message string
---@return boolean whether `searcher` raised it, so that it is complete without a traceback
function advice.wrote(message)
  return message:find("module '[^'\n]*' not found: [^\n]*%.\n[^\n]*%.$") ~= nil
end

return advice
