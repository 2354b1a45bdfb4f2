#!/bin/sh
# Builds build-wheel/clfilter-VERSION-py3-none-manylinux_*.whl, which brings every library that it
# needs apart from an OpenCL driver. Arguments are Meson options, such as -Dwerror=true. The script
# needs Debian or Ubuntu, with the packages of tools/setup.sh.
set -eu
cd "$(dirname "$0")/../.."
build=$PWD/build-wheel
work=$build/work

[ -e "$build/venv" ] || python3 -m venv "$build/venv"
PATH=$build/venv/bin:$PATH
pip install --quiet --no-compile --upgrade auditwheel build meson meson-python patchelf wheel
rm -rf "$work" "$build"/*.whl

for option; do
    shift
    set -- "$@" "-Csetup-args=$option"
done
python -m build --wheel --no-isolation --outdir "$work/plain" \
    -Csetup-args=-Dauto_features=enabled "$@"

# auditwheel takes it that every machine has libexpat.so.1, but small containers do not. It bundles
# the library if that is asked for by its other name.
cd "$work"
wheel unpack --dest plain plain/*.whl
patchelf --replace-needed libexpat.so.1 libexpat.so plain/*/clfilter/_native/lib/libclfilter-io.so.1
wheel pack plain/*/
auditwheel repair --strip --zip-compression-level 0 --wheel-dir repaired ./*.whl

wheel unpack --dest repaired repaired/*.whl
python "$build/../tools/package/wheel/add_licences.py" repaired/*/*.dist-info
# The package has no extension module, so one wheel serves every version of Python.
sed -i 's/^Tag: [^-]*-[^-]*-/Tag: py3-none-/' repaired/*/*.dist-info/WHEEL
wheel pack --dest-dir "$build" repaired/*/
rm -rf "$work"
