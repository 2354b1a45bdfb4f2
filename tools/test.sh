#!/bin/sh
# Builds, and runs the tests. Arguments go to pytest; CLFILTER_BUILD names another build folder.
set -eu
cd "$(dirname "$0")/.."
meson compile -C "${CLFILTER_BUILD:-build}"
# The system's Python is the one that has the packages from setup.sh.
exec "${PYTHON:-/usr/bin/python3}" -m pytest -c tests/pytest.ini "$@"
