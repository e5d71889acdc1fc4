#!/usr/bin/env bash
# Runs the unit tests under ASan with UBSan, and those that start threads under TSan. Run it through
# `make sanitize`.
#
#   hack/sanitize.sh [asan|tsan]
set -euo pipefail
cd "$(dirname "$0")/.."

export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
export TSAN_OPTIONS=halt_on_error=1

# check PRESET TEST...: builds and runs those tests.
check() {
  local build=build-$1 names=("${@:2}")
  cmake --build "$build" -j "${JOBS:-1}" --target "${names[@]/%/_test}"
  local IFS='|'
  ctest --test-dir "$build" -j "${JOBS:-1}" --output-on-failure --no-tests=error -R "^(${names[*]})\$"
}

(($#)) || set -- asan tsan
for preset in "$@"; do
  if [[ $preset != [at]san ]]; then
    echo "Usage: hack/sanitize.sh [asan|tsan]" >&2
    exit 2
  fi
  [[ -f build-$preset/build.ninja ]] || cmake --preset "$preset"
  if [[ $preset == tsan ]]; then
    check tsan client decode engine model
  else
    mapfile -t all < <(ctest --test-dir build-asan -N | sed -n 's/^ *Test *#[0-9]*: //p')
    check asan "${all[@]}"
  fi
done
