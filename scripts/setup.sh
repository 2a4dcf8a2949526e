#!/bin/sh
# Installs what is missing, builds the module and a LuaJIT like Torch7's, and makes sure that there
# is an OpenCL device.
#   setup.sh [text] [test] [bench] [simulator] [mpi] [ci]   each word adds what that job needs
. "$(dirname -- "$0")/common.sh"

luajit=${CLTORCH_LUAJIT:-luajit}
rocks=${HOME:-}/.luarocks

needs='compiler make luajit lfs penlight cjson'
for job in "$@"; do
  case $job in
    text) needs="$needs text" ;;
    test) needs="$needs luarocks cmake binutils curl zip python" ;;
    bench) needs="$needs openblas" ;;
    simulator) needs="$needs oclgrind" ;;
    mpi) needs="$needs mpirun" ;;
    ci) needs="$needs luacheck shellcheck fish" ;;
    *) fail "setup.sh knows text, test, bench, simulator, mpi and ci, but not $job" ;;
  esac
done

lua_runs() {
  LUA_PATH="$rocks/share/lua/5.1/?.lua;${LUA_PATH:-;}" \
    LUA_CPATH="$rocks/lib/lua/5.1/?.so;${LUA_CPATH:-;}" "$luajit" -e "$1" >/dev/null 2>&1
}

has_openblas() {
  for library in libopenblas.so.0 libopenblasp.so.0 openblas \
    /opt/homebrew/opt/openblas/lib/libopenblas.dylib /usr/local/opt/openblas/lib/libopenblas.dylib; do
    if lua_runs "require('ffi').load('$library')"; then return 0; fi
  done
  return 1
}

is_met() {
  case $1 in
    compiler) have "${CC:-cc}" ;;
    luajit) have "$luajit" ;;
    lfs | cjson) lua_runs "require '$1'" ;;
    penlight) lua_runs "require 'pl.utils'" ;;
    text) fortune_folder >/dev/null ;;
    binutils) have nm ;;
    python) python3 -c 'import ensurepip' >/dev/null 2>&1 ;;
    openblas) has_openblas ;;
    *) have "$1" ;;
  esac
}

manager=
for candidate in apt-get dnf pacman apk brew; do
  if [ -z "$manager" ] && have "$candidate"; then manager=$candidate; fi
done

# Prints the packages for the given needs, one a line.
packages_for() {
  awk -v manager="$manager" -v needs=" $* " '
    $1 == "need" { for (i = 2; i <= NF; i++) if ($i == manager) column = i }
    index(needs, " " $1 " ") && $column != "-" { gsub(",", "\n", $column); print $column }
  ' scripts/packages.txt
}

install_packages() {
  case $manager in
    apt-get) line="apt-get install -y --no-install-recommends $*" ;;
    dnf) line="dnf install -y $*" ;;
    pacman) line="pacman -S --needed --noconfirm $*" ;;
    apk) line="apk add $*" ;;
    brew) line="brew install $*" ;;
  esac
  sudo=
  if [ "$manager" != brew ] && [ "$(id -u)" != 0 ]; then
    have sudo || fail "packages are missing, and there is no sudo. As root, run: $line"
    sudo=sudo
  fi
  say "installing $*, with: ${sudo:+sudo }$line"
  if [ "$manager" = apt-get ]; then
    # One broken source need not stop us: the install says whether it mattered.
    $sudo apt-get update -qq || true
  fi
  # shellcheck disable=SC2086 # the line is a list of words
  $sudo env DEBIAN_FRONTEND=noninteractive $line ||
    fail "the install failed. Run this, then try again: ${sudo:+sudo }$line"
}

install_rock() {
  prefix=$(dirname "$(dirname "$(command -v "$luajit")")")
  set -- luarocks --lua-version=5.1 --lua-dir="$prefix" --tree="$rocks" install "$1"
  say "installing a rock, with: $*"
  "$@" || fail "the install failed. Run this, then try again: $*"
}

install_needs() {
  [ -n "$manager" ] || fail "no known package manager. Install these, then try again: $*." \
    'scripts/packages.txt has their names on other systems.'
  wanted_rocks=$(packages_for "$@" | sed -n 's/^rock://p')
  if [ -n "$wanted_rocks" ] && ! have luarocks; then set -- "$@" luarocks; fi
  packages=$(packages_for "$@" | sed '/^rock:/d')
  # shellcheck disable=SC2086 # a list of words
  if [ -n "$packages" ]; then install_packages $packages; fi
  for rock in $wanted_rocks; do install_rock "$rock"; done
}

has_onnx() {
  PATH=$PWD/build/python/bin:$PATH python3 -c 'import onnx, onnxruntime' >/dev/null 2>&1
}

# Only tests use these, and they are skipped where there is no build for the system.
install_onnx() {
  say "installing Python's onnx and onnxruntime into build/python"
  python3 -m venv build/python && build/python/bin/python -m pip install --quiet onnx onnxruntime
}

has_device() {
  count=$(bin/clth -e 'print(cltorch.getDeviceCount())') || fail 'the module does not load'
  [ "$count" != 0 ]
}

require_rust
missing=
for need in $needs; do
  is_met "$need" || missing="$missing $need"
done
# shellcheck disable=SC2086 # a list of words
if [ -n "$missing" ]; then install_needs $missing; fi

case " $* " in
  *' ci '*) has_onnx || install_onnx || fail 'the tests of ONNX exports cannot run' ;;
  *' test '*) has_onnx || install_onnx || say 'the tests that run ONNX exports will be skipped' ;;
esac

sh scripts/build.sh
if [ -z "${CLTORCH_LUAJIT:-}" ]; then sh scripts/luajit.sh "$(pwd -P)/build/luajit"; fi

# The module knows best where drivers hide, so this comes after the build.
if ! has_device; then
  if [ -z "${CLTORCH_OPENCL_LIBRARY:-}" ]; then
    say 'there is no OpenCL device. PoCL makes one of the processor.'
    install_needs opencl
  fi
  # Its error names the cause and the cure.
  has_device || bin/clth -e 'torch.ClTensor(1)'
fi
