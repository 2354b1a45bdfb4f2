#!/bin/sh
# Builds, and runs the tests. Arguments go to pytest; CLFILTER_BUILD names another build folder.
set -eu
cd "$(dirname "$0")/.."
meson compile -C "${CLFILTER_BUILD:-build}"
exec "${PYTHON:-.venv/bin/python}" -m pytest -c tests/pytest.ini "$@"
