-- Finds the system's MPI, and hides the difference between its two binary interfaces: Open MPI's,
-- and the one that MPICH shares with Intel MPI, MVAPICH and Cray's.

local ffi = require('ffi')
local libc = require('cltorch.libc')
local paths = require('paths')

local library = {}

-- `H` stands for the type of a handle.
local FUNCTIONS = {
  Abort = '(H, int)',
  Allreduce = '(const void *, void *, int, H, H, H)',
  Bcast = '(void *, int, H, int, H)',
  Comm_dup = '(H, H *)',
  Comm_rank = '(H, int *)',
  Comm_set_errhandler = '(H, H)',
  Comm_size = '(H, int *)',
  Comm_split_type = '(H, int, int, H, H *)',
  Error_string = '(int, char *, int *)',
  Finalize = '(void)',
  Finalized = '(int *)',
  Iallgather = '(const void *, int, H, void *, int, H, H, H *)',
  Init_thread = '(void *, void *, int, int *)',
  Initialized = '(int *)',
  Test = '(H *, int *, void *)',
}

-- A handle is the address of a symbol in Open MPI, and a fixed number in MPICH.
local HANDLES = {
  COMM_WORLD = { 'ompi_mpi_comm_world', 0x44000000 },
  ERRORS_RETURN = { 'ompi_mpi_errors_return', 0x54000001 },
  INFO_NULL = { 'ompi_mpi_info_null', 0x1c000000 },
  SUM = { 'ompi_mpi_op_sum', 0x58000003 },
  Byte = { 'ompi_mpi_unsigned_char', 0x4c000102 },
  Char = { 'ompi_mpi_signed_char', 0x4c000118 },
  Short = { 'ompi_mpi_short', 0x4c000203 },
  Int = { 'ompi_mpi_int', 0x4c000405 },
  Long = { 'ompi_mpi_int64_t', 0x4c00083a },
  Float = { 'ompi_mpi_float', 0x4c00040a },
  Double = { 'ompi_mpi_double', 0x4c00080b },
}

local INTERFACES = {
  openMpi = { name = 'Open MPI', handle = 'void *', IN_PLACE = 1, COMM_TYPE_SHARED = 0 },
  mpich = { name = 'MPICH', handle = 'int', IN_PLACE = -1, COMM_TYPE_SHARED = 1 },
}

local FILES = ffi.os == 'OSX'
    and {
      openMpi = { 'libmpi.40.dylib' },
      mpich = { 'libmpi.12.dylib' },
      any = { 'libmpi.dylib' },
    }
  or {
    openMpi = { 'libmpi.so.40', 'libmpi.so.20' },
    mpich = { 'libmpi.so.12', 'libmpich.so.12' },
    any = { 'libmpi.so' },
  }

---@return string? path that the user chose, or 'none'
function library.named()
  local value = os.getenv('CLTORCH_MPI_LIBRARY')
  return value ~= '' and value or nil
end

-- The program that started this process, where the system tells.
local function parentProgram()
  local path = ffi.new('char[4096]')
  local length = libc.readlink(('/proc/%d/exe'):format(libc.getppid()), path, ffi.sizeof(path))
  return length > 0 and ffi.string(path, length) or nil
end

-- An MPI outside the system's folders keeps its library beside the folder of its launcher.
local function folders()
  local found = {}
  for _, program in ipairs({ parentProgram() or '', paths.findprogram('mpirun') or '' }) do
    local folder = program:find('^/') and paths.concat(paths.dirname(program), '../lib') .. '/'
    if folder and folder ~= found[1] then found[#found + 1] = folder end
  end
  found[#found + 1] = ''
  return found
end

local function candidates(served)
  if library.named() then return { library.named() } end
  local list, places, families = {}, folders(), { unpack(served) }
  families[#families + 1] = 'any'
  for _, family in ipairs(families) do
    for _, folder in ipairs(places) do
      for _, file in ipairs(FILES[family]) do
        list[#list + 1] = folder .. file
      end
    end
  end
  return list
end

-- Declared under private names, so that a script's own declarations cannot clash with them.
local function symbol(loaded, private, declaration, name)
  private = 'cltorch_mpi_' .. private
  ffi.cdef(('%s asm("%s");'):format(declaration:format(private), name))
  local found, value = pcall(function()
    return loaded[private]
  end)
  return found and value or nil
end

local function address(loaded, name)
  local array = symbol(loaded, name, 'extern char %s[1]', name)
  return array and ffi.cast('void *', array)
end

local function bind(loaded, path)
  local family = address(loaded, HANDLES.COMM_WORLD[1]) and 'openMpi' or 'mpich'
  local interface = INTERFACES[family]
  local bound = { loaded = loaded, path = path, name = interface.name, handle = interface.handle }
  bound.IN_PLACE = ffi.cast('void *', interface.IN_PLACE)
  bound.COMM_TYPE_SHARED = interface.COMM_TYPE_SHARED
  for name, forms in pairs(HANDLES) do
    bound[name] = family == 'openMpi' and address(loaded, forms[1]) or forms[2]
  end
  for name, parameters in pairs(FUNCTIONS) do
    local declaration = 'int %s' .. parameters:gsub('H', interface.handle)
    bound[name] = symbol(loaded, family .. name, declaration, 'MPI_' .. name)
      or error(("cltorch.mpi: '%s' lacks MPI_%s, so it is not MPI 3"):format(path, name), 0)
  end
  return bound
end

---@param families string[]? those that the launcher serves; needed unless a library is named
---@return table mpi its functions and constants, without the `MPI_` in front
function library.open(families)
  local reasons = {}
  for _, path in ipairs(candidates(families)) do
    -- Open MPI's plug-ins need its symbols to be global.
    local ok, loaded = pcall(ffi.load, path, true)
    if ok then return bind(loaded, path) end
    reasons[#reasons + 1] = '\n  ' .. tostring(loaded):gsub('^[^\n]-%.lua:%d+: ', '')
  end
  error(
    'cltorch.mpi: cannot load an MPI library. Install the one that belongs to your mpirun, or '
      .. 'set CLTORCH_MPI_LIBRARY to its path.'
      .. table.concat(reasons),
    0
  )
end

return library
