#!/bin/sh
# Runs a program with Mesa's Rusticl as its only OpenCL driver, on the software device llvmpipe.
#
#     tools/dev/mesa.sh 25 build/tools/clfilter-check --tiny gaussian
#     RUSTICL_DEVICE_TYPE=gpu tools/dev/mesa.sh 22 build/tools/clfilter-run --devices
#
# The first use of a version unpacks its Debian packages in build-mesa/, and installs nothing.
set -eu
project=$(realpath "$(dirname "$0")/../..")

case ${1:-} in
22) release=bookworm ;;
25) release=trixie ;;
*) echo "usage: tools/dev/mesa.sh 22|25 [PROGRAM [ARGUMENT]...]" >&2 && exit 2 ;;
esac
root=$project/build-mesa/$1
libraries=$root/usr/lib/x86_64-linux-gnu
shift

unpack() {
    rm -rf "$root"
    . "$project/tools/package/private_apt.sh"
    private_apt_start "$root/apt" deb amd64
    awk -v release=$release '$3 !~ /-/ { print $1, $2, release, $4 }' "$root/apt/sources.list" |
        sort -u >"$root/apt/one.list"
    mv "$root/apt/one.list" "$root/apt/sources.list"
    private_apt update
    private_apt_unpack "$root" mesa-opencl-icd

    # The driver has the absolute path of OpenCL's built-in functions compiled in. It is patched to
    # a path of the same length that leads through a file descriptor, which is opened below.
    driver=$(realpath "$libraries/libRusticlOpenCL.so.1")
    LC_ALL=C sed -i 's,/usr/lib/clc/,/dev/fd/7/.//,g' "$driver"
    # The driver looks for Clang's headers in a folder that is relative to Clang's library.
    ln -s "$(echo "$root"/usr/lib/llvm-*/lib)" "$root/usr/lib/lib"
    echo "$driver" >"$root/rusticl.icd"
}

[ -e "$root/rusticl.icd" ] || unpack >&2
[ $# -gt 0 ] || exit 0

# Mesa 22 offers llvmpipe if LP_CL is set, and later versions if RUSTICL_ENABLE names it.
export OCL_ICD_VENDORS="$root/rusticl.icd" LP_CL=1 RUSTICL_ENABLE=llvmpipe
# The packages need the C library of their own release, so its loader starts the program.
loader=$(find "$root" -type f -name ld-linux-x86-64.so.2)
exec "$loader" --library-path "$libraries:$(dirname "$loader"):/usr/lib/x86_64-linux-gnu" "$@" \
    7<"$root/usr/lib/clc"
