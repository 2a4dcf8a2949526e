#!/bin/sh
# Runs every test suite, each in a process of its own, and adds up their results.
. "$(dirname -- "$0")/common.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

passed=0 failed=0 broken=

# suite NAME COMMAND...: shows the command's output, and counts its "N passed, N failed" lines.
suite() {
  name=$1
  shift
  printf '\n== %s\n' "$name"
  {
    status=0
    "$@" </dev/null 2>&1 || status=$?
    echo "$status" >"$scratch/status"
  } | tee "$scratch/output"

  counts=$(awk '
    /^test result: / { passed += $4; failed += $6; seen = 1 }
    /^[0-9]+ passed, [0-9]+ failed$/ { passed = $1; failed = $3; seen = 1 }
    END { print passed + 0, seen ? failed + 0 : 1 }
  ' "$scratch/output")
  failures=${counts#* }
  # A crash after the summary is a failure too.
  if [ "$failures" = 0 ] && [ "$(cat "$scratch/status")" != 0 ]; then failures=1; fi
  if [ "$failures" != 0 ]; then broken="${broken:+$broken, }$name"; fi
  passed=$((passed + ${counts% *})) failed=$((failed + failures))
}

suite 'cargo test' cargo test --quiet

for folder in $(find tests -name '*_test.lua' | sed 's,/[^/]*$,,' | sort -u); do
  case $folder in
    tests/engine | tests/engine/*)
      for family in cpu gpu; do
        suite "$folder ($family kernels)" \
          env CLTORCH_KERNELS=$family bin/clth tests/run.lua "$folder"/*_test.lua
      done
      ;;
    *) suite "$folder" bin/clth tests/run.lua "$folder"/*_test.lua ;;
  esac
done

suite 'cltorch.test()' bin/clth -e 'os.exit(cltorch.test() and 0 or 1)'

printf '\n== total%s\n' "${broken:+, with failures in: $broken}"
echo "$passed passed, $failed failed"
[ "$failed" = 0 ]
