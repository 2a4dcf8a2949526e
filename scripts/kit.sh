#!/bin/sh
# Packs the report, the device's tests and the comparison with PyTorch, with LuaJIT and the OpenCL
# loader, into cltorch-gpu-kit.tar.gz in build/dist or the folder given.

# `common.sh` changes the directory, so this comes first.
out=${1:+$(mkdir -p -- "$1" && cd -- "$1" && pwd)} || exit
. "$(dirname -- "$0")/common.sh"

NAME=cltorch-gpu-kit
SOURCES='LICENSE bench bin examples kernels lua'
TESTS='run.lua support cases conformance engine nn optim'
# The libraries of NVIDIA's, AMD's and Intel's drivers.
DRIVERS='libnvidia-opencl.so.1 libamdocl64.so libigdrcl.so'

[ "$(uname -s)" = Linux ] || fail 'the kit is for Linux, and must be made there'
{ [ -f lua/cltorch/native.so ] && [ -x build/luajit/bin/luajit ]; } ||
  fail 'the module or LuaJIT has not been built. Run: make gpu-kit'

# The system's own loader finds any vendor's driver, and unlike a vendor's it may be passed on.
loader=$(PATH=$PATH:/sbin:/usr/sbin ldconfig -p |
  awk '$1 == "libOpenCL.so.1" && $NF ~ /^(\/usr)?\/lib/ { print $NF; exit }')
licence=
for file in /usr/share/doc/ocl-icd-libopencl1/copyright /usr/share/licenses/ocl-icd/COPYING; do
  if [ -f "$file" ]; then licence=$file; fi
done
{ [ -n "$loader" ] && [ -n "$licence" ]; } ||
  fail "the kit needs the loader ocl-icd and its licence (Debian: ocl-icd-libopencl1)"

mkdir -p "${out:=$PWD/build/dist}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

kit=$scratch/$NAME
mkdir -p "$kit/tests" "$kit/build/luajit" "$kit/lib/vendors"
# shellcheck disable=SC2086 # lists of words
cp -R $SOURCES kit/* "$kit" && (cd tests && cp -R $TESTS "$kit/tests")
# The fake driver needs a C compiler.
grep -rl tests/drivers/ "$kit/tests" | while read -r file; do rm "$file"; done
cp -R build/luajit/bin build/luajit/COPYRIGHT "$kit/build/luajit"
cp "$loader" "$kit/lib/libOpenCL.so.1"
cp "$licence" "$kit/lib/COPYRIGHT"
for driver in $DRIVERS; do
  echo "$driver" >"$kit/lib/vendors/${driver%%.*}.icd"
done

set -- "$kit/lua/cltorch/native.so" "$kit/build/luajit/bin/luajit" "$kit/lib/libOpenCL.so.1"
if have strip; then strip --strip-debug "$1"; fi
glibc=$(grep -aoh 'GLIBC_2\.[0-9]*' "$@" | sort -t . -k 2 -n | tail -n 1)
echo "Linux on $(uname -m), with glibc ${glibc#GLIBC_} or later" >"$kit/lib/needs"

tar -C "$scratch" --owner=0 --group=0 -czf "$scratch/$NAME.tar.gz" "$NAME"
mv -f "$scratch/$NAME.tar.gz" "$out"
say "wrote $out/$NAME.tar.gz, $(du -m "$out/$NAME.tar.gz" | cut -f 1) MB, for $(cat "$kit/lib/needs")"
