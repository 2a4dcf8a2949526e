package = 'cltorch'
version = 'scm-1'

-- Install from a checkout:  luarocks make rockspec/cltorch-scm-1.rockspec
source = { url = 'git+file://.' }

description = {
  summary = 'OpenCL tensors for Torch7 and LuaJIT',
  detailed = [[
Runs Torch7 scripts and models on any OpenCL device, inside Torch7 or on plain LuaJIT with the
launcher clth. Building needs Rust's cargo and a C compiler; running needs LuaJIT.]],
  license = 'BSD-2-Clause',
}

dependencies = { 'lua == 5.1' }

build = {
  type = 'command',
  -- LuaRocks sets CC, which would make cargo redo a checkout's finished build.
  build_command = 'unset CC; sh scripts/build.sh',
  install_command = 'sh scripts/install.sh "$(LUADIR)" "$(LIBDIR)" "$(BINDIR)"',
}
