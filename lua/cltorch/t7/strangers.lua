-- Recognises files of other formats by their first bytes, so that an error can name them.

local UNPACK = 'unpack it first'
local FAILED_DOWNLOAD = 'perhaps a download failed'
local EXPORT = 'export its tensors as safetensors or .npy'
local BY_NAME = "cltorch.load(path, {format = '%s'}) reads it"

-- A pattern, what the file is, and the cure. The first match counts.
-- stylua: ignore
local SIGNATURES = {
  { '^$', 'empty' },
  { '^version https://git%-lfs', 'a Git LFS pointer', 'run `git lfs pull` to get the data' },
  { '^[./]*[%w./]*annex/objects/', 'a git-annex pointer', 'run `git annex get` to get the data' },
  { '^\137HDF\r\n', 'an HDF5 file' },
  { '^MATLAB %d', 'a MATLAB file' },
  { '^\147NUMPY', 'a NumPy .npy file', BY_NAME:format('npy') },
  { '^....%z%z%z%z{%s*"', 'a safetensors file', BY_NAME:format('safetensors') },
  { '^%z%z[\8\9\11-\14][\1-\4]', 'an IDX file', BY_NAME:format('idx') },
  { '^PK\3\4.*data%.pkl', 'a PyTorch checkpoint (a zip archive)', EXPORT },
  { '^PK\3\4.*%.npy', 'a NumPy .npz file (a zip archive)', BY_NAME:format('npz') },
  { '^PK[\3\5][\4\6]', 'a zip archive', UNPACK },
  { '^\128[\2-\5].*\138\10l\252\156F', 'a PyTorch checkpoint (a Python pickle)', EXPORT },
  { '^\128[\2-\5]', 'a Python pickle', EXPORT },
  { '^%([dl]p%d+\n', 'a Python pickle', EXPORT },
  { '^c[%w_.]+\n[%w_]+\np%d', 'a Python pickle', EXPORT },
  { '^\31\139', 'gzip data', UNPACK },
  { '^BZh%d', 'bzip2 data', UNPACK },
  { '^\2537zXZ', 'xz data', UNPACK },
  { '^%(\181/\253', 'Zstandard data', UNPACK },
  { '^7z\188\175', 'a 7z archive', UNPACK },
  { '^Rar!', 'a RAR archive', UNPACK },
  { '^' .. ('.'):rep(257) .. 'ustar', 'a tar archive', UNPACK },
  { '^GGUF', 'a GGUF file' },
  { '^SQLite format', 'an SQLite database' },
  { '^%%PDF', 'a PDF document' },
  { '^\137PNG', 'a PNG picture', 'image.load reads it' },
  { '^\255\216\255', 'a JPEG picture', 'image.load reads it' },
  { '^\27L[uJ]', 'Lua bytecode', 'dofile runs it' },
  { '^[%s\239\187\191]*<.*[hH][tT][mM][lL]', 'an HTML page', FAILED_DOWNLOAD },
  { '^[%s\239\187\191]*<[?%a]', 'an XML or HTML page', FAILED_DOWNLOAD },
  { '^%s*[[{][%s%d"[%]{}-]', 'JSON text' },
}

local strangers = {}

---How many bytes `describe` needs.
strangers.BYTES = 512

---@param bytes string the start of a file
---@return string? sentence such as 'it is gzip data; unpack it first'
function strangers.describe(bytes)
  for _, signature in ipairs(SIGNATURES) do
    local pattern, kind, cure = unpack(signature)
    if bytes:find(pattern) then return 'it is ' .. kind .. (cure and '; ' .. cure or '') end
  end
  return nil
end

return strangers
