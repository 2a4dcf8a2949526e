#!/bin/sh
# Writes a source rock, a binary rock for this platform, and a rockspec that installs from this
# repository's git URL, into build/dist or the folder given.
. "$(dirname -- "$0")/common.sh"

SOURCES='Cargo.toml Cargo.lock build.rs LICENSE Makefile bin docs examples kernels lua scripts src'

{ have luarocks && have zip; } ||
  fail 'luarocks and zip are needed. To install them, run: sh scripts/setup.sh test'
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
name=cltorch-$version
root=$PWD
mkdir -p "${1:-build/dist}"
out=$(cd "${1:-build/dist}" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

# rockspec VERSION SOURCE: the development rockspec with these two fields replaced.
rockspec() {
  VERSION=$1 SOURCE=$2 awk '
    /^version = / { $0 = "version = \"" ENVIRON["VERSION"] "\"" }
    /^source = / { $0 = "source = { " ENVIRON["SOURCE"] " }" }
    !/^-- Install from/
  ' rockspec/cltorch-scm-1.rockspec
}

rocks() {
  luarocks --lua-version=5.1 --tree="$scratch/tree" "$@" >"$scratch/log" 2>&1 ||
    fail "luarocks $1 failed: $(cat "$scratch/log")"
}

mkdir "$scratch/$name"
# shellcheck disable=SC2086 # a list of words
cp -R $SOURCES "$scratch/$name"
if [ -f README.md ]; then cp README.md "$scratch/$name"; fi
rm -f "$scratch/$name"/lua/cltorch/native.*
(cd "$scratch" && tar -cf - "$name" | gzip >"$name.tar.gz")

rockspec "$version-1" "url = \"$name.tar.gz\"" >"$scratch/$name-1.rockspec"
rockspec scm-1 "url = [[git+file://$root]]" >"$out/cltorch-scm-1.rockspec"
rocks make "$scratch/$name-1.rockspec"

cd "$scratch"
# `luarocks pack` would need a URL to fetch the archive from.
zip -q "$name-1.src.rock" "$name-1.rockspec" "$name.tar.gz"
rocks pack cltorch
for rock in *.rock; do
  mv -f "$rock" "$out"
  say "wrote $out/$rock"
done
