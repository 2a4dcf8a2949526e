# Sourced by the other scripts. It moves to the project's root.
# shellcheck shell=sh

set -eu
CDPATH='' cd -- "$(dirname -- "$0")/.."

# rustup's folder is on the PATH only in login shells.
PATH=$PATH:${CARGO_HOME:-${HOME:-}/.cargo}/bin
export PATH

say() {
  printf 'cltorch: %s\n' "$*" >&2
}

fail() {
  say "$@"
  exit 1
}

have() {
  command -v "$1" >/dev/null 2>&1
}

require_rust() {
  have cargo || fail 'building needs Rust, and cargo was not found. See https://rustup.rs'
}

# Prints the folder of the system's fortune cookies.
fortune_folder() {
  for share in /usr/share /usr/local/share /opt/homebrew/share; do
    for folder in "$share/games/fortunes" "$share/games/fortune" "$share/fortune"; do
      if [ -f "$folder/people" ]; then
        printf '%s\n' "$folder"
        return 0
      fi
    done
  done
  return 1
}
