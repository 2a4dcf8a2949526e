#!/bin/sh
# The rockspec's install step:  install.sh LUADIR LIBDIR BINDIR
. "$(dirname -- "$0")/common.sh"

[ $# = 3 ] || fail 'usage: install.sh LUADIR LIBDIR BINDIR'

(cd lua && find . -name '*.lua' -o -name '*.cmake') | while IFS= read -r file; do
  mkdir -p "$1/${file%/*}"
  cp "lua/$file" "$1/$file"
done

mkdir -p "$2/cltorch" "$3"
for module in lua/cltorch/native.so lua/cltorch/native.dll; do
  if [ -f "$module" ]; then cp "$module" "$2/cltorch/"; fi
done
cp scripts/luajit.sh "$1/cltorch/launcher/"
cp bin/clth "$3/"
