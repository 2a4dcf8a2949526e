#!/bin/sh
# Builds the native module and installs it as lua/cltorch/native.so.
. "$(dirname -- "$0")/common.sh"

require_rust
cargo build --release

case $(uname -s) in
  Darwin) built=libcltorch.dylib module=native.so ;;
  MINGW* | MSYS* | CYGWIN*) built=cltorch.dll module=native.dll ;;
  *) built=libcltorch.so module=native.so ;;
esac
built=${CARGO_TARGET_DIR:-target}/${CARGO_BUILD_TARGET:+$CARGO_BUILD_TARGET/}release/$built
module=lua/cltorch/$module

# Writing over the module would crash the processes that have it mapped; a rename does not.
if ! cmp -s "$built" "$module"; then
  trap 'rm -f "$module.$$"' EXIT
  cp "$built" "$module.$$"
  mv -f "$module.$$" "$module"
fi
