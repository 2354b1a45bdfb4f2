#!/bin/sh
# Builds build-windows/clfilter-VERSION-windows-x64.zip, which runs wherever it is unpacked.
# Arguments are Meson options, such as -Dwerror=true. docs/windows.md lists what this script needs.
set -eu
cd "$(dirname "$0")/../../.."
here=tools/package/windows
build=$PWD/build-windows
libraries=$build/libraries

for program in x86_64-w64-mingw32-gcc-posix x86_64-w64-mingw32-g++-posix cmake dpkg-source meson nasm \
    protoc-c zip; do
    command -v $program >/dev/null ||
        { echo "$0: $program is missing; docs/windows.md names the packages" >&2 && exit 1; }
done

$here/libraries.sh "$libraries"

export PKG_CONFIG_LIBDIR="$libraries/lib/pkgconfig" PKG_CONFIG_PATH=
# CFLAGS was meant for the libraries, and Meson would use it for programs that run on this machine.
unset CFLAGS
if [ ! -e "$build/clfilter/build.ninja" ]; then
    meson setup "$build/clfilter" --cross-file $here/mingw.ini --prefix=/ --libdir=lib \
        -Ddebug=false -Dstrip=true -Dauto_features=enabled -Dtests=disabled "$@"
elif [ $# -gt 0 ]; then
    meson configure "$build/clfilter" "$@"
fi
meson compile -C "$build/clfilter"

version=$(sed -n "s/^  version: '\(.*\)',$/\1/p" meson.build)
name=clfilter-$version-windows-x64
root=$build/$name
rm -rf "$root" "$build"/clfilter-*.zip
meson install -C "$build/clfilter" --destdir "$root" --no-rebuild --quiet

# These files serve only a system on which clfilter is installed in a fixed place.
rm -r "$root/lib/cmake" "$root/lib/pkgconfig" "$root/share/bash-completion" "$root/bin/clfilter-new"
rm -f "$root"/bin/clfilter-*/*.dll.a
mv "$root/share/doc/clfilter" "$root/docs"
rm -r "${root:?}/share"
# Windows knows a Python script by its extension.
for script in embed weights; do
    mv "$root/bin/clfilter-$script" "$root/bin/clfilter-$script.py"
done

cp README.md "$root"
cp LICENSE "$root/LICENSE.txt"
cp -r "$libraries/licences" "$root"
cp /usr/share/doc/mingw-w64-common/copyright "$root/licences/mingw-w64.txt"
cat /usr/share/doc/gcc-mingw-w64-base/copyright /usr/share/common-licenses/GPL-3 \
    >"$root/licences/gcc-runtime.txt"

# The weights come from this user's own folder if they are there, which saves a download.
install_weights() {
    python3 "$root/bin/clfilter-weights.py" install --folder "$(echo "$root"/bin/clfilter-*/)weights" "$@"
}
install_weights --from "${XDG_DATA_HOME:-$HOME/.local/share}/clfilter/weights" 2>/dev/null ||
    install_weights ||
    echo "warning: the zip lacks weights, so its users must run clfilter-weights.py install" >&2

# The weights hardly compress, so they are only stored.
(cd "$build" && zip -qr -n .tza "$name.zip" "$name")
echo "Wrote build-windows/$name.zip"
