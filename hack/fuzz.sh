#!/usr/bin/env bash
# Runs each libFuzzer target, or those named, for so many seconds. Run it through `make fuzz`.
#
#   hack/fuzz.sh SECONDS [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."

seeds=tests/fuzz/corpus
if [[ ! ${1:-} =~ ^[1-9][0-9]*$ ]]; then
  echo "Usage: hack/fuzz.sh SECONDS [TARGET...]" >&2
  exit 2
fi
seconds=$1
shift
(($#)) || set -- "$seeds"/*
for target in "${@##*/}"; do
  [[ -d $seeds/$target ]] && continue
  echo "Unknown target '$target'. Each is a folder in $seeds." >&2
  exit 2
done

[[ -f build-asan/build.ninja ]] || cmake --preset asan
cmake --build build-asan -j "${JOBS:-1}" --target fuzzer

export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
status=0
for target in "${@##*/}"; do
  # What a run learns stays here for the next, and so does an input that fails.
  work=build-asan/fuzz/$target
  mkdir -p "$work/corpus"
  if build-asan/tests/fuzz/fuzzer "--target=$target" "-max_total_time=$seconds" -max_len=4096 \
    -timeout=25 "-artifact_prefix=$work/" "$work/corpus" "$seeds/$target" 2>"$work/log"; then
    echo "$target: $(tail -n 1 "$work/log")"
  else
    status=1
    echo "$target: FAILED; see $work/log"
    grep -aE 'what\(\)|runtime error|SUMMARY|Test unit written' "$work/log" || true
  fi
done
exit $status
