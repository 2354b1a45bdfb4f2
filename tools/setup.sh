#!/bin/sh
# Installs the packages on Debian or Ubuntu, builds in build/, and filters a sample picture.
set -eu
cd "$(dirname "$0")/.."

to_build="build-essential meson pkg-config ocl-icd-opencl-dev pocl-opencl-icd libpng-dev zlib1g-dev
    libjansson-dev"
to_test="libcmocka-dev locales oclgrind python3-numpy python3-png python3-pytest
    python3-pytest-xdist python3-scipy"

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

as_root apt-get update -qq
# shellcheck disable=SC2086
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    $to_build $to_test

[ -e build/build.ninja ] || meson setup build
meson compile -C build

build/tools/clfilter-run -i docs/samples/room.png -o build/soft.png \
    gaussian sigma=2 ! convolve kernel=0,-1,0/-1,5,-1/0,-1,0
echo "Wrote build/soft.png"
