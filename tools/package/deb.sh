#!/bin/sh
# Builds build-deb/clfilter_VERSION_ARCH.deb for this release of Debian or Ubuntu. It needs dpkg-dev
# and the packages of tools/setup.sh. DEBFULLNAME and DEBEMAIL name the maintainer.
set -eu
cd "$(dirname "$0")/../.."
umask 022
build=$PWD/build-deb
root=$build/debian/clfilter

[ -e "$build/build.ninja" ] ||
    meson setup "$build" --prefix=/usr --libdir="lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)" \
        -Ddebug=false -Dstrip=true -Dauto_features=enabled -Dtests=disabled
rm -rf "$build/debian"
meson install -C "$build" --destdir "$root" --quiet
(cd tools/python && find clfilter -name __pycache__ -prune -o -type f \
    -exec install -D -m 644 {} "$root/usr/lib/python3/dist-packages/{}" \;)
install -m 644 LICENSE "$root/usr/share/doc/clfilter/copyright"
gzip -9n "$root"/usr/share/man/man1/*

# The rest writes the control files. dpkg-shlibdeps finds the packages that the binaries need.
cd "$build"
version=$("$root/usr/bin/clfilter-run" --version | sed 's/.* //')
mkdir "$root/DEBIAN"
printf '%s 1 clfilter\n' libclfilter libclfilter-io >"$root/DEBIAN/shlibs"
echo 'activate-noawait ldconfig' >"$root/DEBIAN/triggers"
printf 'Source: clfilter\n\nPackage: clfilter\nArchitecture: any\n' >debian/control
libraries=$(dpkg-shlibdeps -O -xclfilter "$root"/usr/lib/*/libclfilter*.so.*.* \
    "$root"/usr/lib/*/clfilter-*/*.so "$root"/usr/bin/clfilter-run)
cat >"$root/DEBIAN/control" <<END
Package: clfilter
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-The clfilter project}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk "$root" | cut -f 1)
Depends: ${libraries#*=}, pocl-opencl-icd | opencl-icd, python3
Recommends: ca-certificates
Suggests: meson, ocl-icd-opencl-dev, pkg-config, python3-numpy
Section: graphics
Priority: optional
Description: fast image and volume filters on OpenCL
 Denoises renders and scans, demosaics camera frames, and runs filters of your
 own, on a GPU or the CPU. Holds the programs, the C libraries and headers, and
 the Python package.
END
dpkg-deb --root-owner-group --build "$root" .
