#!/bin/sh
# Installs the packages on Debian or Ubuntu, builds in build/, gets the denoiser's weights, and
# filters two sample pictures. Arguments are Meson options for the build, such as -Dwerror=true.
set -eu
cd "$(dirname "$0")/.."

to_build="build-essential meson pkg-config ocl-icd-opencl-dev pocl-opencl-icd libpng-dev zlib1g-dev
    libjansson-dev libopenexr-dev libtiff-dev libexpat1-dev libjpeg-dev libraw-dev libexif-dev
    libprotobuf-c-dev protobuf-c-compiler libyaml-dev libzip-dev"
to_test="libcmocka-dev locales python3-venv"

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

as_root apt-get update -qq
# shellcheck disable=SC2086
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    $to_build $to_test

/usr/bin/python3 -m venv .venv
.venv/bin/pip install --quiet -r tests/requirements.txt

if [ ! -e build/build.ninja ]; then
    meson setup build "$@"
elif [ $# -gt 0 ]; then
    meson configure build "$@"
fi
meson compile -C build

build/tools/clfilter-run -i docs/samples/room.png -o build/soft.png \
    gaussian sigma=2 ! convolve kernel=0,-1,0/-1,5,-1/0,-1,0
echo "Wrote build/soft.png"

if build/tools/clfilter-weights install; then
    build/tools/clfilter-run -i docs/samples/room.exr -o build/clean.png denoise ! tonemap
    echo "Wrote build/clean.png"
else
    echo "All but denoise is ready. To try again, run: build/tools/clfilter-weights install" >&2
fi
