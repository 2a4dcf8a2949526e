#!/bin/sh
# Links the module for macOS and compiles it for Windows, without their SDKs, and inspects the
# results. The system's libraries are empty stand-ins, so the files cannot be run.
. "$(dirname -- "$0")/common.sh"

MACOS='x86_64-apple-darwin aarch64-apple-darwin'
WINDOWS=x86_64-pc-windows-msvc
work=$PWD/build/platforms

# Prints the name of an LLVM program, which Debian may install with a version only.
llvm() {
  for name in "$1" /usr/lib/llvm-*/bin/"$1"; do
    if have "$name"; then command -v "$name" && return; fi
  done
  fail "$1 was not found. Install clang and llvm."
}

has_targets() {
  for target in $MACOS $WINDOWS; do
    [ -d "$(rustc --print target-libdir --target "$target")" ] || return 1
  done
}

require_rust
clang=$(llvm clang) archiver=$(llvm llvm-ar) librarian=$(llvm llvm-lib)
nm=$(llvm llvm-nm) objdump=$(llvm llvm-objdump)
has_targets || fail "Rust's targets are missing. Run: rustup target add $MACOS $WINDOWS." \
  "Or put on the PATH conda-forge's rust, with rust-std-TARGET for each."
linker=$(rustc --print target-libdir)/../bin/rust-lld

# build TARGET ARCHIVER KIND
build() {
  say "building for $1"
  TARGET_CC=$clang TARGET_AR=$2 SDKROOT=$work/MacOSX.sdk CARGO_PROFILE_DEV_DEBUG=0 \
    cargo rustc --quiet --locked --lib --crate-type "$3" --target "$1" --target-dir "$work" \
    --config "target.$1.linker='$linker'" -- -L "$work/stubs"
}

# lacks WHAT PATTERN TEXT and holds WHAT PATTERN TEXT
lacks() {
  if printf '%s\n' "$3" | grep -E -i "$2" >&2; then fail "$target: $1"; fi
}

holds() {
  printf '%s\n' "$3" | grep -E -q "$2" || fail "$target: $1"
}

mkdir -p "$work/stubs" "$work/MacOSX.sdk"
for library in System c m iconv; do
  cat >"$work/stubs/lib$library.tbd" <<STUB
--- !tapi-tbd
tbd-version: 4
targets: [x86_64-macos, arm64-macos]
install-name: /usr/lib/lib$library.dylib
...
STUB
done

for target in $MACOS; do
  build "$target" "$archiver" cdylib
  module=$work/$target/debug/libcltorch.dylib
  symbols=$("$nm" -m "$module")
  lacks 'links a Lua, OpenCL or C++ library' 'lua|opencl|c\+\+' \
    "$("$objdump" --macho --dylibs-used "$module" | sed 1,2d)"
  lacks 'holds a second Lua' '^[0-9a-f]+ .* _luaL?_[a-z]+$' "$symbols"
  lacks 'needs OpenCL to load' ' _cl(Get|Create|Enqueue)[a-z]+( |$)' "$symbols"
  holds 'does not export its entry' '\) external _luaopen_cltorch_native$' "$symbols"
  for name in lua_gettop lua_error; do
    holds "does not leave $name to the host" "_$name \\(dynamically looked up\\)" "$symbols"
  done
done

# Linking needs Microsoft's libraries. An archive shows what the linker would be given.
target=$WINDOWS
build $target "$librarian" staticlib
# An older LLVM cannot read the bitcode in Rust's own library, and lists the other members.
symbols=$("$nm" "$work/$target/debug/cltorch.lib" 2>/dev/null) || true
holds 'does not define its entry' ' T luaopen_cltorch_native$' "$symbols"
holds 'does not import from lua51.dll' '__IMPORT_DESCRIPTOR_lua51$' "$symbols"
holds 'has no import for the call in entry.c' ' T lua_error$' "$symbols"

say "linked for $MACOS, and compiled for $WINDOWS"
