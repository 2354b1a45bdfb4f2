#!/bin/sh
# Runs ocloc, Intel's compiler for its GPUs, with these arguments. With none, it only unpacks.
#
# The first use unpacks Debian's packages in build-ocloc/. They are not installed, because they also
# bring an OpenCL driver, and a program under a sanitizer ends when it loads that driver.
set -eu
project=$(realpath "$(dirname "$0")/../..")
root=$project/build-ocloc

unpack() {
    rm -rf "$root"
    . "$project/tools/package/private_apt.sh"
    private_apt_start "$root/apt" deb amd64
    private_apt_unpack "$root" intel-opencl-icd
    : >"$root/unpacked"
}

[ -e "$root/unpacked" ] || unpack >&2
[ $# -gt 0 ] || exit 0
LD_LIBRARY_PATH=$root/usr/lib/x86_64-linux-gnu exec "$root/usr/bin/ocloc" "$@"
