#!/bin/sh
# suite.sh RESULTS NAME COMMAND...: runs one suite for test.sh. It prints one line and the skipped
# tests, or all the output after a failure, and adds "PASSED FAILED SKIPPED NAME" to RESULTS.
. "$(dirname -- "$0")/common.sh"

results=$1 name=$2 started=$(date +%s) status=0
shift 2
output=$(mktemp)
trap 'rm -f "$output"' EXIT
trap 'exit 130' INT TERM

"$@" </dev/null >"$output" 2>&1 || status=$?

# One write keeps the lines of suites that end together apart.
report=$(awk -v name="$name" -v status="$status" -v results="$results" \
  -v seconds=$(($(date +%s) - started)) '
  { all = all "\n   " $0 }
  /^SKIP / { skips = skips "\n   " $0 }
  /^test result: / { passed += $4; failed += $6; skipped += $8; seen = 1 }
  /^[0-9]+ passed, [0-9]+ failed(, [0-9]+ skipped)?$/ {
    passed = $1; failed = $3; skipped = $5; seen = 1
  }
  END {
    # A crash is a failure, even after the summary.
    if (!failed && (status || !seen)) { failed = 1; all = all "\n   exit status " status }
    print passed + 0, failed + 0, skipped + 0, name >>results
    printf "== %-40s %5d passed, %d failed, %d skipped, %d s%s", name, passed, failed, skipped,
      seconds, failed ? all : skips
  }
' "$output")
printf '%s\n' "$report"
