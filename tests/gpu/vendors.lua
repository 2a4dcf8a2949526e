-- How to run each vendor's compiler, and read what it writes. A name is that of the fake driver's
-- profile, and the target is that device.
--
-- A script runs in a folder that holds `kernel.cl`, with $TOOLS, $OPTIONS and $WANTS_LISTING set.
-- It leaves a `listing`, and its output goes to `log`.

local CLANG = [[
export LD_LIBRARY_PATH="$TOOLS/clang/usr/lib/x86_64-linux-gnu"
"$TOOLS/clang/usr/lib/llvm-19/bin/clang-19" -x cl -cl-std=CL1.2 -O3 -S $OPTIONS kernel.cl ]]

local function sum(text, pattern)
  local total = 0
  for number in text:gmatch(pattern) do
    total = total + tonumber(number)
  end
  return total
end

local function required(text, pattern)
  return tonumber(text:match(pattern)) or error(("the compiler wrote no '%s'"):format(pattern), 0)
end

local amd = {
  name = 'amd',
  title = 'AMD gfx1030 (Radeon RX 6800 XT)',
  tools = { 'clang', 'amd' },
  mostRegisters = 128,
  script = CLANG .. [[-target amdgcn-amd-amdhsa -mcpu=gfx1030 \
  --rocm-device-lib-path="$TOOLS/amd/lib/amdgcn/bitcode" -o listing]],
}

function amd.figures(_, listing)
  return {
    registers = required(listing, '%.vgpr_count: *(%d+)'),
    spills = 4 * sum(listing, '%.[sv]gpr_spill_count: *(%d+)'),
    scratch = required(listing, '%.private_segment_fixed_size: *(%d+)'),
    localBytes = required(listing, '%.group_segment_fixed_size: *(%d+)'),
  }
end

function amd.read(line)
  local label, operation = line:match('^([%w_.]+):'), line:match('^\t(%l[%w_]+)')
  if not operation then return label and { label = label } end
  return {
    waits = operation:find('^s_waitcnt'),
    fetches = operation:find('^global_load'),
    stages = operation == 's_waitcnt' and line:find('vmcnt'),
    multiplies = operation:find('^v_fmac?_f[36]') or operation:find('^v_ma[cd]_f32'),
    isDouble = operation:find('_f64'),
    targets = { operation:find('branch') and line:match('%.LBB[%d_]+') or nil },
    ends = operation == 's_branch' or operation == 's_endpgm' or operation == 's_setpc_b64',
  }
end

local nvidia = {
  name = 'nvidia',
  title = 'NVIDIA sm_75 (GeForce RTX 2060 Super)',
  tools = { 'clang', 'nvidia' },
  mostRegisters = 128,
  -- libclc has no global offset, so another special register stands in for it. The driver hands its
  -- limit on registers to the assembler.
  script = [[
LIMIT=$(echo "$OPTIONS" | sed -n 's/.* -cl-nv-maxrregcount=/--maxrregcount=/p')
OPTIONS=${OPTIONS% -cl-nv-*}
]] .. CLANG .. [[-target nvptx64-nvidia-nvcl -march=sm_75 -nogpulib -o kernel.ptx \
  '-Dget_global_offset(axis)=(size_t)__nvvm_read_ptx_sreg_ctaid_z()' \
  -Xclang -mlink-builtin-bitcode -Xclang "$TOOLS/clang/usr/lib/clc/nvptx64--nvidiacl.bc"
"$TOOLS/nvidia/nvidia/cuda_nvcc/bin/ptxas" -v -arch sm_75 $LIMIT kernel.ptx -o kernel.cubin
: >listing
[ -z "$WANTS_LISTING" ] || "$TOOLS/nvidia/nvidia/cu13/bin/nvdisasm" -c kernel.cubin >listing]],
}

function nvidia.figures(log)
  return {
    registers = required(log, 'Used (%d+) registers'),
    spills = sum(log, '(%d+) bytes spill stores'),
    scratch = sum(log, '(%d+) bytes stack frame'),
    localBytes = sum(log, '(%d+) bytes smem'),
  }
end

function nvidia.read(line)
  local label = line:match('^([%w_.]+):')
  local guard, operation = line:match('^%s+/%*%x+%*/%s+(@?%S-)%s*%f[%u](%u%u%u[%u%d]*)')
  if not operation then return label and { label = label } end
  return {
    multiplies = operation == 'FFMA' or operation == 'DFMA',
    isDouble = operation == 'DFMA',
    fetches = operation == 'LDG',
    stages = operation == 'STS' or operation == 'FSEL',
    targets = { operation == 'BRA' and line:match('`%((.-)%)') or nil },
    ends = guard == '' and (operation == 'EXIT' or operation == 'RET' or line:find(' BRA `')),
  }
end

local intel = {
  name = 'intel',
  title = 'Intel Xe-LP (Iris Xe)',
  tools = { 'intel' },
  -- After a spill the compiler tries again, and the last listing is the one that it kept.
  script = [[
export LD_LIBRARY_PATH="$TOOLS/intel/usr/lib/x86_64-linux-gnu"
mkdir dump && cd dump
IGC_ShaderDumpEnable=1 IGC_DumpToCurrentDir=1 \
  "$TOOLS/intel/usr/bin/ocloc" compile -file ../kernel.cl -device tgllp -options "$OPTIONS"
program=$(ls -t ./*_simd*.cos | head -n 1)
cat "$program"
mv "${program%.cos}.asm" ../listing
echo "$program"
cd .. && rm -r dump]],
}

-- A thread's 128 registers are shared by as many work-items as the compiler's SIMD width.
function intel.figures(log, listing)
  return {
    registers = 'SIMD' .. required(log, '_simd(%d+)_'),
    spills = sum(listing, '//%.spill size (%d+)'),
    scratch = sum(log, 'PerThreadPrivateMemorySize *= *(%d+)')
      + sum(listing, '//%.private memory size (%d+)'),
    localBytes = sum(log, 'TotalInlineLocalMemorySize *= *(%d+)'),
  }
end

function intel.read(line)
  local label = line:match('^([%w_]+):')
  local guard, operation, rest = line:match('^(%(?[^%s/]*)%s+(%l[%w.]+)([^/]*)')
  if not operation then return label and { label = label } end
  -- The last byte of a message names its surface.
  local isLocal = rest:find('0x%x%x%x%x%x%xFE%s')
  local targets = {}
  if
    operation == 'goto'
    or operation == 'goto.b'
    or operation == 'jmpi'
    or operation == 'while'
  then
    for target in rest:gsub('%b()', ''):gmatch('[%w_]+') do
      targets[#targets + 1] = target
    end
  end
  return {
    waits = operation == 'sync.nop' or operation:find('^sync%.all'),
    fetches = not isLocal and line:find('// wr.* read'),
    stages = isLocal and line:find('// wr.* write'),
    multiplies = operation == 'mad' and rest:find('^%s+%b()%s+%S+:d?f%s'),
    targets = targets,
    ends = (operation == 'jmpi' and not guard:find('f')) or rest:find('EOT'),
  }
end

return { amd, nvidia, intel }
