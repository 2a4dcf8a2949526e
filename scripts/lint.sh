#!/bin/sh
# Checks the format and style of the Rust, Lua and shell code.
. "$(dirname -- "$0")/common.sh"

require_rust
have luacheck || fail 'luacheck was not found. To install it, run: sh scripts/setup.sh ci'

cargo fmt --check
cargo clippy --all-targets -- -D warnings
luacheck --quiet .

if have stylua; then stylua --check .; else say 'stylua was not found: Lua format not checked'; fi
if have actionlint; then actionlint; else say 'actionlint was not found: workflow not checked'; fi
if have shellcheck; then
  shellcheck --shell=sh --external-sources --source-path=scripts bin/clth .ci/run kit/run scripts/*.sh
else
  say 'shellcheck was not found: shell scripts not checked'
fi
