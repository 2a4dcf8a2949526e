#!/bin/sh
# Runs every test suite, each in a process of its own, and adds up their results. Compiling kernels
# takes most of the time, on one core, so TEST_JOBS suites run at once: by default one for each core.
. "$(dirname -- "$0")/common.sh"

results=$(mktemp)
trap 'rm -f "$results"' EXIT
trap 'exit 130' INT TERM

# each_family NAME COMMAND...
each_family() {
  name=$1
  shift
  for family in cpu gpu; do
    echo "'$name ($family kernels)' env CLTORCH_KERNELS=$family $*"
  done
}

# One suite a line: its name, then its command. The longest come first.
suites() {
  conformance='bin/clth tests/conformance/run.lua check'
  # The release profile has built the dependencies already. Our own crate needs no optimising.
  own='--config profile.release.package.cltorch'
  echo "'cargo test' cargo test --quiet --release $own.opt-level=0 $own.overflow-checks=true"
  for topic in tensor layers; do
    each_family "conformance cl $topic" "$conformance cl $topic"
  done
  # A sample, since compiling every kernel for every type takes too long.
  types='bin/clth tests/conformance/types.lua'
  echo "'conformance types tensor (gpu kernels)' env CLTORCH_KERNELS=gpu $types tensor --every 67"
  echo "'conformance types layers (cpu kernels)' env CLTORCH_KERNELS=cpu $types layers --every 97"
  for folder in $(find tests -name '*_test.lua' | sed 's,/[^/]*$,,' | sort -u); do
    case $folder in
      tests/cases | tests/engine | tests/engine/*)
        each_family "$folder" bin/clth tests/run.lua "$folder"/*_test.lua
        ;;
      *) echo "$folder" bin/clth tests/run.lua "$folder"/*_test.lua ;;
    esac
  done
  echo "'cltorch.test()' bin/clth -e 'os.exit(cltorch.test() and 0 or 1)'"
  for topic in layers tensor host; do
    echo "'conformance float $topic' $conformance float $topic"
  done
}

suites | xargs -L 1 -P "${TEST_JOBS:-$(getconf _NPROCESSORS_ONLN)}" sh scripts/suite.sh "$results"

sort -k 4 "$results" | awk '
  { passed += $1; failed += $2; skipped += $3 }
  $2 > 0 { sub(/^[0-9]+ [0-9]+ [0-9]+ /, ""); broken = broken (broken ? ", " : "") $0 }
  END {
    printf "\n== total%s\n", broken ? ", with failures in: " broken : ""
    printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
    exit (failed > 0)
  }
'
