-- CLBlast, through the FFI, in a context of its own on the device that cltorch uses.

local cltorch = require 'cltorch'
local ffi = require 'ffi'
local libraries = require 'bench.libraries'
local operands = require 'bench.work.operands'

ffi.cdef [[
  int clGetPlatformIDs(unsigned room, void **platforms, unsigned *count);
  int clGetDeviceIDs(void *platform, uint64_t type, unsigned room, void **devices, unsigned *count);
  int clGetDeviceInfo(void *device, unsigned name, size_t room, void *value, size_t *size);
  void *clCreateContext(void *properties, unsigned count, void **devices, void *notify, void *data,
                        int *status);
  void *clCreateCommandQueue(void *context, void *device, uint64_t properties, int *status);
  void *clCreateBuffer(void *context, uint64_t flags, size_t bytes, void *host, int *status);
  int clEnqueueWriteBuffer(void *queue, void *buffer, unsigned blocking, size_t offset,
                           size_t bytes, const void *host, unsigned waits, void *list, void *event);
  int clEnqueueReadBuffer(void *queue, void *buffer, unsigned blocking, size_t offset,
                          size_t bytes, void *host, unsigned waits, void *list, void *event);
  int clFinish(void *queue);
  int CLBlastSgemm(int layout, int transposeA, int transposeB, size_t m, size_t n, size_t k,
                   float alpha, void *a, size_t a_offset, size_t lda, void *b, size_t b_offset,
                   size_t ldb, float beta, void *c, size_t c_offset, size_t ldc, void **queue,
                   void *event);
]]

local ALL_DEVICES, DEVICE_NAME, READ_WRITE, ROOM = 0xffffffff, 0x102b, 1, 64

local cl, blast = assert(libraries.load('OpenCL')), assert(libraries.load('CLBlast'))

local function succeed(status)
  if status ~= 0 then error('OpenCL or CLBlast gave the status ' .. status, 2) end
end

local function created(object)
  return object ~= nil and object or error('OpenCL could not make an object', 2)
end

local function findDevice(wanted)
  local platforms, devices = ffi.new('void *[?]', ROOM), ffi.new('void *[?]', ROOM)
  local count, name = ffi.new('unsigned[1]'), ffi.new('char[1024]')
  succeed(cl.clGetPlatformIDs(ROOM, platforms, count))
  for p = 0, math.min(count[0], ROOM) - 1 do
    local listed = cl.clGetDeviceIDs(platforms[p], ALL_DEVICES, ROOM, devices, count) == 0
    for d = 0, (listed and math.min(count[0], ROOM) or 0) - 1 do
      succeed(cl.clGetDeviceInfo(devices[d], DEVICE_NAME, ffi.sizeof(name), name, nil))
      if ffi.string(name):find(wanted, 1, true) then return devices[d] end
    end
  end
  error('CLBlast cannot reach the device ' .. wanted)
end

local clblast = {}

function clblast.mm(_, m, n, k, order, repeats)
  local device = findDevice(cltorch.getDeviceProperties(cltorch.getDevice()).deviceName)
  local context =
    created(cl.clCreateContext(nil, 1, ffi.new('void *[1]', { device }), nil, nil, nil))
  local queue = ffi.new('void *[1]', { created(cl.clCreateCommandQueue(context, device, 0, nil)) })
  local a, b = operands.factors(m, n, k, order)
  local c = a.new(m, n):zero()

  local function newBuffer(tensor)
    return created(cl.clCreateBuffer(context, READ_WRITE, 4 * tensor:nElement(), nil, nil))
  end
  local function transfer(enqueue, buffer, tensor)
    succeed(enqueue(queue[0], buffer, 1, 0, 4 * tensor:nElement(), tensor:data(), 0, nil, nil))
  end
  local x, y, z = newBuffer(a), newBuffer(b), newBuffer(c)
  transfer(cl.clEnqueueWriteBuffer, z, c)

  local gemm, layout, first, second =
    blast.CLBlastSgemm, operands.ROW_MAJOR, operands.transposes(order)
  local lda, ldb = a:size(2), b:size(2)
  return {
    prepare = function()
      transfer(cl.clEnqueueWriteBuffer, x, a:neg())
      transfer(cl.clEnqueueWriteBuffer, y, b:neg())
    end,
    run = function()
      for _ = 1, repeats do
        succeed(
          gemm(layout, first, second, m, n, k, 1, x, 0, lda, y, 0, ldb, 0, z, 0, n, queue, nil)
        )
      end
    end,
    wait = function()
      succeed(cl.clFinish(queue[0]))
    end,
    answer = function()
      transfer(cl.clEnqueueReadBuffer, z, c)
      return c
    end,
  }
end

return clblast
