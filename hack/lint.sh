#!/usr/bin/env bash
# Checks every source file, and changes none. Run it through `make lint`.
set -euo pipefail
cd "$(dirname "$0")/.."

files() { git ls-files -z --cached --others --exclude-standard "$@"; }

files '*.cc' '*.h' | xargs -0 clang-format-19 --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck
ruff check .
ruff format --check .
mypy

run-clang-tidy-19 -quiet -p build-lint -j "${JOBS:-1}" -config-file .clang-tidy '^(?!.*(berth_proto|/generated/))'
