# results: one tally over every kind of test.
#
# Each test is a line "passed|failed|skipped NAME" in $results/tally. A runner that fails without
# naming a test, and a sanitizer's report from any process, each count as one failure, so the last
# line never looks better than the run was.
# shellcheck shell=bash disable=SC2154 # ./dev sets root.

results_open() {
    mkdir -p "$root/build"
    results=$(mktemp -d "$root/build/results.XXXXXX")
    trap 'rm -rf "$results"' EXIT
    : >"$results/tally"

    # Reports go to files: Criterion passes a test that leaks, and a broker replaces a dead child.
    local log="log_path='$results/report':log_exe_name=1"
    export ASAN_OPTIONS=$log:${ASAN_OPTIONS:-}
    export UBSAN_OPTIONS=$log:print_stacktrace=1:${UBSAN_OPTIONS:-}
    export TSAN_OPTIONS=$log:halt_on_error=1:${TSAN_OPTIONS:-}
}

# record OUTCOME NAME
record() {
    echo "$*" >>"$results/tally"
}

count() {
    grep -c "^$1 " "$results/tally" || true
}

# Turns TAP into tally lines. Criterion lists the tests that a filter left out as skipped.
# from_tap SUITE FILTER
from_tap() {
    local left_out='^$'
    [[ -z $2 ]] || left_out='# SKIP test was skipped$'
    sed -nE -e "/$left_out/d" \
        -e "s|^ok [0-9 ]*- ([^ ]+) +# SKIP (.*)|skipped $1 \1: \2|p" \
        -e "s|^ok [0-9 ]*- ([^ ]+).*|passed $1 \1|p" \
        -e "s|^not ok [0-9 ]*- ([^ ]+).*|failed $1 \1|p"
}

from_go_test() {
    sed -nE -e 's/^--- PASS: ([^ ]+).*/passed go \1/p' -e 's/^--- FAIL: ([^ ]+).*/failed go \1/p' \
        -e 's/^--- SKIP: ([^ ]+).*/skipped go \1/p'
}

# record_run NAME EXIT_STATUS, with the run's tally lines on standard input.
record_run() {
    local lines report
    lines=$(cat)
    [[ -z $lines ]] || record "$lines"
    if (($2 != 0)) && ! grep -q '^failed ' <<<"$lines"; then
        record failed "$1: exit status $2"
    elif [[ -z $lines ]]; then
        record failed "$1: no test ran"
    fi
    for report in "$results"/report.*; do
        [[ -e $report ]] || continue
        cat "$report" >&2
        # A process killed while it is being checked for leaks leaves a note, not a finding.
        if grep -q '^SUMMARY: ' "$report"; then
            record failed "$1: ${report##*/report.}: $(grep -m1 '^SUMMARY: ' "$report")"
        fi
        rm "$report"
    done
}

results_close() {
    echo
    grep '^skipped ' "$results/tally" || true
    grep '^failed ' "$results/tally" || true
    echo "$(count passed) passed, $(count failed) failed, $(count skipped) skipped"
    (($(count failed) == 0))
}
