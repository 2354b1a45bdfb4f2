#!/bin/sh
# Builds the project and runs its tests. Arguments go to pytest, and --full runs every case of the
# slow tests. CLFILTER_BUILD names another build folder. See docs/testing.md.
set -eu
cd "$(dirname "$0")/.."
meson compile -C "${CLFILTER_BUILD:-build}"
exec "${PYTHON:-.venv/bin/python}" -m pytest -c tests/pytest.ini "$@"
