#!/bin/sh
# Unpacks GPU compilers into build/gpu. It installs nothing on the system, so no driver is registered.
# What cannot be had is left out, and the checks skip it.
#   gpu-compilers.sh [clang] [intel] [amd] [nvidia] [mesa]
. "$(dirname -- "$0")/common.sh"

tools=$PWD/build/gpu

# Unpacks Debian's packages, and those of their dependencies that the system lacks.
debian() {
  into=$1
  shift
  have apt-get || return 1
  missing=$(apt-get install --simulate --no-install-recommends "$@" | awk '$1 == "Inst" { print $2 }')
  # shellcheck disable=SC2086 # a list of words
  (cd "$into" && apt-get download -qq "$@" $missing 2>/dev/null) || return 1
  for package in "$into"/*.deb; do
    dpkg -x "$package" "$into" && rm "$package" || return 1
  done
}

clang() {
  debian "$1" clang-19 libclang-common-19-dev libclc-19
}

intel() {
  debian "$1" intel-opencl-icd
}

amd() {
  have micromamba && rmdir "$1" &&
    micromamba create --yes --quiet --no-deps --prefix "$1" --channel conda-forge rocm-device-libs=6.4.3
}

nvidia() {
  python3 -m pip install --quiet --disable-pip-version-check --no-deps --target "$1" \
    nvidia-cuda-nvcc-cu12==12.9.86 nvidia-cuda-nvdisasm==13.5.76 2>/dev/null
}

# Rusticl reads its built-in functions from a fixed folder. One of the same length takes its place.
mesa() {
  debian "$1" mesa-opencl-icd &&
    LC_ALL=C sed -i --follow-symlinks 's,/usr/lib/clc/,build/gpu/cl/,g' \
      "$1"/usr/lib/*/libRusticlOpenCL.so.1 || return 1
  functions=/usr/lib/clc
  if [ -d "$1$functions" ]; then functions=mesa$functions; fi
  ln -sfn "$functions" "$tools/cl"
}

for part in "$@"; do
  if [ -d "$tools/$part" ]; then continue; fi
  say "unpacking $part into build/gpu"
  rm -rf "$tools/$part.new"
  mkdir -p "$tools/$part.new"
  if "$part" "$tools/$part.new"; then
    mv "$tools/$part.new" "$tools/$part"
  else
    say "$part could not be installed"
    rm -rf "$tools/$part.new"
  fi
done
