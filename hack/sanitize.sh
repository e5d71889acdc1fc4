#!/usr/bin/env bash
# Runs the unit tests, and the end-to-end tests of the servers and the controller, under ASan with
# UBSan and under TSan. Run it through `make sanitize`.
#
#   hack/sanitize.sh [asan|tsan]
set -euo pipefail
cd "$(dirname "$0")/.."

threaded_units=(client controller decode engine model net)
end_to_end=(
  admission agent bad_requests bind federate_moves federate_outages federate_restarts grpc
  eviction federate_application federate_rollouts group_start mutual_tls preempt reload
  scheduling_gate waking
)
end_to_end=("${end_to_end[@]/#/tests/e2e/test_}")

(($#)) || set -- asan tsan
for preset in "$@"; do
  if [[ $preset != [at]san ]]; then
    echo "Usage: hack/sanitize.sh [asan|tsan]" >&2
    exit 2
  fi
  build=$PWD/build-$preset
  [[ -f $build/build.ninja ]] || cmake --preset "$preset"
  units=("${threaded_units[@]}")
  [[ $preset == tsan ]] ||
    mapfile -t units < <(ctest --test-dir "$build" -N | sed -n 's/^ *Test *#[0-9]*: //p')
  cmake --build "$build" -j "${JOBS:-1}" --target berth "${units[@]/%/_test}"

  # Reports go to files, since a test that kills its server does not see its exit status.
  rm -rf "$build/reports" && mkdir "$build/reports"
  log=log_path=$build/reports/report
  export ASAN_OPTIONS=$log UBSAN_OPTIONS=$log:halt_on_error=1:print_stacktrace=1
  export TSAN_OPTIONS=$log:suppressions=$PWD/hack/tsan-suppressions.txt
  status=0
  ctest --test-dir "$build" -j "${JOBS:-1}" --output-on-failure --no-tests=error \
    -R "^($(IFS='|' && echo "${units[*]}"))\$" || status=1
  BERTH=$build/berth "${PYTHON:-python3}" -m pytest "${end_to_end[@]/%/.py}" || status=1
  if grep -r '' "$build/reports"; then status=1; fi
  ((status == 0)) || exit "$status"
done
