#!/bin/sh
# Runs clang-format, clang-tidy, ruff and mypy. Needs a finished build in build/.
set -eu
cd "$(dirname "$0")/../.."
git ls-files -z '*.c' '*.cpp' '*.h' '*.cl' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.c' '*.cpp' | xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build --quiet
ruff check .
ruff format --check .
mypy --strict --ignore-missing-imports --untyped-calls-exclude dask \
    --untyped-calls-exclude distributed --cache-dir build/mypy tools
