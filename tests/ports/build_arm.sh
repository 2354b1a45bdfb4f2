#!/bin/sh
# Builds the project for 64-bit Arm in build-arm/clfilter, for test_arm.py. Arguments are Meson
# options. Debian's packages for Arm, PoCL among them, are only unpacked, in build-arm/root.
# protoc-c runs on this machine, so it is the one that tools/setup.sh installs.
set -eu
cd "$(dirname "$0")/../.."
build=$PWD/build-arm
root=$build/root
target=aarch64-linux-gnu
packages="libstdc++-12-dev ocl-icd-opencl-dev pocl-opencl-icd libpng-dev zlib1g-dev libjansson-dev
    libopenexr-dev libtiff-dev libexpat1-dev libjpeg-dev libraw-dev libexif-dev
    libprotobuf-c-dev libyaml-dev libzip-dev"

if [ "$(cat "$build/unpacked" 2>/dev/null)" != "$packages" ]; then
    rm -rf "$root" "$build/apt"
    . tools/package/private_apt.sh
    private_apt_start "$build/apt" deb arm64
    # shellcheck disable=SC2086
    private_apt_unpack "$root" $packages
    # An absolute link would lead out of the folder, to this machine's own files.
    find "$root" -lname '/*' | while read -r link; do
        ln -sfn "$root$(readlink "$link")" "$link"
    done
    echo "$packages" >"$build/unpacked"
fi

# PoCL links each kernel with the program "ld". This machine runs that itself, without QEMU,
# so it must be a linker for Arm.
mkdir -p "$build/bin"
cat >"$build/bin/ld" <<END
#!/bin/sh
exec $target-ld --sysroot="$root" -L"$(echo "$root"/usr/lib/gcc/$target/*)" "\$@"
END
chmod +x "$build/bin/ld"

cat >"$build/cross.ini" <<END
[constants]
sysroot = ['--sysroot=$root']
libraries = ['-Wl,-rpath-link=$root/usr/lib/$target:$root/lib/$target']

[binaries]
c = '$target-gcc'
cpp = '$target-g++'
ar = '$target-ar'
strip = '$target-strip'
pkgconfig = 'pkg-config'

[properties]
sys_root = '$root'
pkg_config_libdir = '$root/usr/lib/$target/pkgconfig:$root/usr/share/pkgconfig'

[built-in options]
c_args = sysroot
cpp_args = sysroot
c_link_args = sysroot + libraries
cpp_link_args = sysroot + libraries

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
[ -e "$build/clfilter/build.ninja" ] ||
    meson setup "$build/clfilter" --cross-file "$build/cross.ini" -Ddebug=false \
        -Dauto_features=enabled -Dtests=disabled "$@"
meson compile -C "$build/clfilter"
