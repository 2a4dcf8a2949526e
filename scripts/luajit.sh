#!/bin/sh
# luajit.sh FOLDER: builds a LuaJIT with Lua 5.2's extensions, as Torch7's was, into FOLDER.
# `clth --build-luajit` runs this file, in a checkout or from a rock, so it stands alone.
set -eu

# The release of the crate luajit-src, which holds LuaJIT's sources.
RELEASE=210.7.5
FLAGS='-DLUAJIT_ENABLE_LUA52COMPAT -DLUAJIT_SECURITY_STRID=0'
# Torch7's LuaJIT placed a string in a table by its text alone. Later ones add chance, so that `pairs`
# changes its order from run to run, and seeded programs change their results.
REPEATABLE='s/s->sid = g->str.id++;/s->sid = hash;/; s/g->str.seed = lj_prng_u64(&g->prng);/g->str.seed = 0;/'

fail() {
  printf 'clth: %s\n' "$*" >&2
  exit 1
}

[ $# = 1 ] || fail 'usage: luajit.sh FOLDER'
case $1 in
  /*) folder=$1 ;;
  *) folder=$PWD/$1 ;;
esac
compiler=${CC:-cc}

# The folder is part of the recipe, because the program holds the path of its `jit` modules.
recipe="$RELEASE $FLAGS $REPEATABLE $folder"
if [ -x "$folder/bin/luajit" ] && [ "$(cat "$folder/recipe" 2>/dev/null)" = "$recipe" ]; then exit 0; fi

PATH=$PATH:${CARGO_HOME:-${HOME:-}/.cargo}/bin
for tool in cargo make "${compiler%% *}"; do
  command -v "$tool" >/dev/null 2>&1 ||
    fail "building LuaJIT needs Rust's cargo, make and a C compiler, and $tool was not found"
done

mkdir -p "$folder" || fail "cannot make the folder $folder"
work=$(mktemp -d)
trap 'rm -rf "$work" "$folder/bin/luajit.$$"' EXIT
trap 'exit 130' INT TERM

# quietly WHAT COMMAND...
quietly() {
  what=$1
  shift
  "$@" >"$work/log" 2>&1 || fail "$what failed: $(tail -n 20 "$work/log")"
}

# Prints the default of package.path or package.cpath as a C string: the given templates, then those
# of the system's LuaJIT, whose `jit` modules fit no other release.
#   search_path FIELD TEMPLATE...
search_path() {
  field=$1
  shift
  {
    printf '%s\n' "$@"
    env -u LUA_PATH -u LUA_CPATH -u LUA_INIT luajit -e "print(package.$field)" 2>/dev/null |
      tr ';' '\n' | sed '\,/share/luajit-,d'
  } | sed 's/[\\"]/\\&/g' | awk '
    $0 != "" && !seen[$0]++ { printf "%s%s", count++ ? ";" : "\"", $0 }
    END { print "\"" }
  '
}

printf "clth: building a LuaJIT like Torch7's in %s\n" "$folder" >&2

# Cargo only fetches the sources, and checks them against the registry's sums.
cat >"$work/Cargo.toml" <<TOML
package = { name = "sources", version = "0.0.0", edition = "2021" }
lib = { path = "Cargo.toml" }
dependencies = { luajit-src = "=$RELEASE" }
workspace = {}
TOML
quietly "fetching LuaJIT's sources" \
  cargo vendor --respect-source-config --manifest-path "$work/Cargo.toml" "$work/crates"
cd "$work/crates/luajit-src/luajit2/src"
cp ../../luajit_relver.txt ../.relver
sed "$REPEATABLE" lj_str.c >lj_str.new
mv lj_str.new lj_str.c

case $(uname -s) in
  Darwin)
    system=/opt/homebrew libraries=lib
    export MACOSX_DEPLOYMENT_TARGET="${MACOSX_DEPLOYMENT_TARGET:-11.0}"
    ;;
  *)
    system=/usr multiarch=$($compiler -print-multiarch 2>/dev/null) || multiarch=
    libraries=lib${multiarch:+/$multiarch}
    ;;
esac
cat >>luaconf.h <<HEADER
#undef LUA_PATH_DEFAULT
#define LUA_PATH_DEFAULT $(search_path path './?.lua' "$folder/share/luajit-2.1/?.lua" \
  '/usr/local/share/lua/5.1/?.lua' '/usr/local/share/lua/5.1/?/init.lua' \
  "$system/share/lua/5.1/?.lua" "$system/share/lua/5.1/?/init.lua")
#undef LUA_CPATH_DEFAULT
#define LUA_CPATH_DEFAULT $(search_path cpath './?.so' '/usr/local/lib/lua/5.1/?.so' \
  "$system/$libraries/lua/5.1/?.so")
HEADER

# The variables of a make that runs this script are not meant for LuaJIT's.
quietly 'building LuaJIT' env -u MAKEFLAGS -u MFLAGS \
  make -j "$(getconf _NPROCESSORS_ONLN)" CC="$compiler" BUILDMODE=static XCFLAGS="$FLAGS"

# LuaRocks builds C modules with the headers. The program comes last, and by a rename, which leaves
# a running one whole.
mkdir -p "$folder/bin" "$folder/include" "$folder/share/luajit-2.1/jit"
cp lua.h lualib.h lauxlib.h luaconf.h luajit.h "$folder/include"
cp jit/*.lua "$folder/share/luajit-2.1/jit"
cp ../COPYRIGHT "$folder"
cp luajit "$folder/bin/luajit.$$"
mv -f "$folder/bin/luajit.$$" "$folder/bin/luajit"
printf '%s\n' "$recipe" >"$folder/recipe"
