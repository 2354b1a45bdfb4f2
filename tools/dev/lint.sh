#!/bin/sh
# Checks the format, style and layers of all code. It needs a finished build in build/.
#
#     tools/dev/lint.sh         gives clang-tidy's static analyser a small budget for each function
#     tools/dev/lint.sh --full  gives the analyser its usual budget, which takes much longer
set -eu
cd "$(dirname "$0")/../.."

# The analyser follows the paths through a function until it has made this many nodes.
case $* in
'') max_nodes=30000 ;;
--full) max_nodes=225000 ;;
*) echo "usage: tools/dev/lint.sh [--full]" >&2 && exit 2 ;;
esac

git ls-files -z '*.c' '*.cpp' '*.h' '*.cl' | xargs -0 clang-format --dry-run --Werror
python3 tools/dev/check_layers.py build
ruff check .
ruff format --check .
mypy --strict --ignore-missing-imports --untyped-calls-exclude dask \
    --untyped-calls-exclude distributed --untyped-calls-exclude skimage --cache-dir build/mypy tools
# The sources for Windows need MinGW's headers, so ".ci/run full windows" checks those.
git ls-files -z '*.c' '*.cpp' ':!*/windows/*' |
    xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build --quiet \
        --extra-arg=-Xclang --extra-arg=-analyzer-config \
        --extra-arg=-Xclang --extra-arg=max-nodes="$max_nodes"
