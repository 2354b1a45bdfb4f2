#!/bin/sh
# Usage: libraries.sh FOLDER
#
# Builds the libraries that read images and models for Windows, as static libraries in FOLDER/lib,
# with their licences in FOLDER/licences. The sources are those of this release of Debian, so
# Windows gets the versions and the security fixes that Linux is tested with. Libraries built with
# Microsoft's compiler would not do: OpenEXR is C++, and zlib shares file descriptors with us.
#
# CFLAGS replaces the default, -O2. The script does nothing if FOLDER is up to date.
set -eu
here=$(dirname "$(realpath "$0")")
prefix=$(realpath -m "$1")
work=$prefix/work
target=x86_64-w64-mingw32
cc=$target-gcc-posix
cxx=$target-g++-posix
# Without 64-bit offsets, zlib could not seek past 2 GiB.
flags="${CFLAGS:--O2} -D_FILE_OFFSET_BITS=64 -DNDEBUG -w"
packages="zlib libpng1.6 libjpeg-turbo tiff expat jansson imath openexr libraw libexif
    protobuf-c libyaml libzip"

recipe="$flags $(cksum <"$0")"
[ "$(cat "$prefix/recipe" 2>/dev/null)" != "$recipe" ] || exit 0
rm -rf "$work" "$prefix/include" "$prefix/lib" "$prefix/licences" "$prefix/recipe"
mkdir -p "$work" "$prefix/include" "$prefix/lib/pkgconfig" "$prefix/licences"
cd "$work"

fetch_sources() {
    . "$here/../private_apt.sh"
    private_apt_start "$work/apt" deb-src amd64
    release=$(. /etc/os-release && echo "$VERSION_CODENAME")
    for package in $packages; do
        # Some mirrors list the sources of security updates, but do not have the files.
        private_apt source --download-only "$package" 2>/dev/null || {
            echo "warning: $package lacks the fixes that are newer than Debian's point release" >&2
            rm -f "$package"_*
            private_apt source --download-only "$package/$release"
        }
        dpkg-source --no-check --no-copy -x "$package"_*.dsc "$package" >/dev/null
        {
            echo "Built from Debian's source package $package $(version_of "$package")."
            echo
            cat "$package/debian/copyright"
        } >"$prefix/licences/$package.txt"
    done
    # These copyright files only refer to the texts of their licences.
    cat libraw/LICENSE.CDDL >>"$prefix/licences/libraw.txt"
    cat libexif/COPYING >>"$prefix/licences/libexif.txt"
    cat libjpeg-turbo/README.ijg >>"$prefix/licences/libjpeg-turbo.txt"
}

version_of() {
    dpkg-parsechangelog -l "$work/$1/debian/changelog" -S Version | sed 's/^[0-9]*://'
}

# Usage: describe NAME PACKAGE COMPILER_FLAGS LINKER_FLAGS
# Writes the file through which pkg-config finds a library.
describe() {
    cat >"$prefix/lib/pkgconfig/$1.pc" <<END
prefix=\${pcfiledir}/../..
Name: $1
Description: $1 for Windows
Version: $(version_of "$2" | sed 's/[^0-9.].*//; s/\.$//')
Cflags: -I\${prefix}/include $3
Libs: -L\${prefix}/lib $4
END
}

# Usage: configure SOURCE_FOLDER [CMAKE OPTION]...
configure() {
    source=$1
    shift
    cmake -S "$source" -B "$source/out" -G Ninja -Wno-dev --no-warn-unused-cli \
        -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64 -DCMAKE_C_COMPILER=$cc \
        -DCMAKE_CXX_COMPILER=$cxx -DCMAKE_RC_COMPILER=$target-windres \
        -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="$flags" -DCMAKE_CXX_FLAGS="$flags" \
        -DCMAKE_INSTALL_PREFIX="$prefix" \
        -DCMAKE_INSTALL_LIBDIR:PATH=lib -DCMAKE_FIND_ROOT_PATH="$prefix" \
        -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY \
        -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF \
        "$@" >/dev/null
}

# Builds and installs a configured source folder, and shows what Ninja printed only if it fails.
install_built() {
    ninja -C "$1/out" install >"$1/out/log" || { cat "$1/out/log" >&2 && return 1; }
}

# This takes the same arguments as `configure`.
build_with_cmake() {
    configure "$@"
    install_built "$1"
}

# Usage: build_archive NAME COMPILER FLAGS SOURCE...
# Compiles the sources into the library libNAME.a. The objects go in the current folder.
build_archive() {
    name=$1 compiler=$2 own_flags=$3
    shift 3
    # shellcheck disable=SC2086
    printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" $compiler $flags $own_flags -c
    $target-ar rcs "$prefix/lib/lib$name.a" ./*.o
}

# Debian's sources of zlib lack the files that its own build needs for Windows.
build_zlib() (
    cd zlib
    sed -i 's/^#ifdef HAVE_UNISTD_H .*/#if 1/' zconf.h
    build_archive z $cc "" ./*.c
    cp zlib.h zconf.h "$prefix/include"
)

build_expat() {
    configure expat/expat -DEXPAT_BUILD_TOOLS=OFF -DEXPAT_BUILD_EXAMPLES=OFF \
        -DEXPAT_BUILD_TESTS=OFF -DEXPAT_BUILD_DOCS=OFF
    # Debian's patches need this macro to have a value, which only its build with Autoconf gives.
    sed -i 's/^#define XML_DTD$/& 1/' expat/expat/out/expat_config.h
    install_built expat/expat
}

# libexif's own build needs Autoconf, but only to write these two small headers.
build_libexif() (
    cd libexif
    echo '#define GETTEXT_PACKAGE "libexif"' >config.h
    echo '#include <stdint.h>' >libexif/_stdint.h
    build_archive exif $cc -I. libexif/*.c libexif/*/*.c
    mkdir "$prefix/include/libexif"
    cp libexif/*.h "$prefix/include/libexif"
    describe libexif libexif "" -lexif
)

# This is only the run time. The compiler, protoc-c, runs on this machine and has the same version.
build_protobuf_c() (
    cd protobuf-c
    build_archive protobuf-c $cc "" protobuf-c/protobuf-c.c
    install -D -m 644 protobuf-c/protobuf-c.h "$prefix/include/protobuf-c/protobuf-c.h"
    describe libprotobuf-c protobuf-c "" -lprotobuf-c
)

# libyaml's own build does nothing more than to write its version into this header.
build_libyaml() (
    cd libyaml
    version_of libyaml | awk -F '[^0-9]' '{
        print "#define YAML_VERSION_MAJOR", $1 "\n#define YAML_VERSION_MINOR", $2
        print "#define YAML_VERSION_PATCH", $3
        print "#define YAML_VERSION_STRING \"" $1 "." $2 "." $3 "\""
    }' >config.h
    build_archive yaml $cc "-DHAVE_CONFIG_H -I. -Iinclude" src/*.c
    cp include/yaml.h "$prefix/include"
    describe yaml-0.1 libyaml -DYAML_DECLARE_STATIC -lyaml
)

# Packages of models are not encrypted, and are compressed only with zlib.
build_libzip() {
    build_with_cmake libzip -DENABLE_COMMONCRYPTO=OFF -DENABLE_GNUTLS=OFF -DENABLE_MBEDTLS=OFF \
        -DENABLE_OPENSSL=OFF -DENABLE_WINDOWS_CRYPTO=OFF -DENABLE_BZIP2=OFF -DENABLE_LZMA=OFF \
        -DENABLE_ZSTD=OFF -DBUILD_TOOLS=OFF -DBUILD_REGRESS=OFF -DBUILD_EXAMPLES=OFF \
        -DBUILD_DOC=OFF
    describe libzip libzip "" "-lzip -lz -ladvapi32"
}

build_c_libraries() {
    build_expat
    build_libexif
    build_protobuf_c
    build_libyaml
    build_libzip
    build_with_cmake libpng1.6 -DPNG_SHARED=OFF -DPNG_EXECUTABLES=OFF -DPNG_TESTS=OFF
    build_with_cmake jansson -DJANSSON_BUILD_DOCS=OFF -DJANSSON_EXAMPLES=OFF \
        -DJANSSON_WITHOUT_TESTS=ON
    build_with_cmake libjpeg-turbo -DENABLE_SHARED=OFF -DWITH_TURBOJPEG=OFF -DREQUIRE_SIMD=ON
    build_with_cmake tiff -Dtiff-tools=OFF -Dtiff-tests=OFF -Dtiff-contrib=OFF -Dtiff-docs=OFF \
        -Dcxx=OFF
    describe zlib zlib "" -lz
    describe expat expat -DXML_STATIC -lexpat
    describe libpng libpng1.6 "" "-lpng16 -lz"
    describe jansson jansson "" -ljansson
    describe libjpeg libjpeg-turbo "" -ljpeg
    describe libtiff-4 tiff "" "-ltiff -ljpeg -lz"
}

# OpenEXR's own build makes two more libraries than we use, and spends most of its time on the same
# few headers. So CMake only writes the configuration here, and those headers are compiled once.
build_openexr() (
    build_with_cmake imath
    configure openexr -DOPENEXR_BUILD_TOOLS=OFF -DOPENEXR_INSTALL_EXAMPLES=OFF
    cd openexr/src/lib
    mkdir "$prefix/include/OpenEXR"
    cp ../../out/cmake/*.h Iex/*.h IlmThread/*.h OpenEXR/*.h "$prefix/include/OpenEXR"
    ln -s "$prefix/include" headers
    includes="-std=c++11 -Iheaders -Iheaders/Imath -Iheaders/OpenEXR"
    printf '#include <%s>\n' algorithm iostream map mutex set sstream string vector \
        ImathBox.h ImathMatrix.h half.h >common.h
    # shellcheck disable=SC2086
    $cxx $flags $includes -x c++-header common.h
    build_archive OpenEXR $cxx "$includes -include common.h" \
        Iex/*.cpp IlmThread/*.cpp OpenEXR/Imf*.cpp
    describe OpenEXR openexr '-I${prefix}/include/OpenEXR -I${prefix}/include/Imath' \
        "-lOpenEXR -l$(basename "$prefix"/lib/libImath*.a .a | cut -c 4-) -lz"
)

# These sources of LibRaw include all the others, which compiles several times as fast.
build_libraw() (
    cd libraw
    cp -r libraw "$prefix/include"
    build_archive raw_r $cxx "-DLIBRAW_NODLL -I." internal/*.cpp src/*.cpp
    describe libraw_r libraw '-DLIBRAW_NODLL -I${prefix}/include/libraw' "-lraw_r -lws2_32"
)

# Each GPU's driver brings OpenCL.dll, so we need only its headers and the names of its functions.
# The loader on Linux has the same ones.
describe_opencl() {
    cp -r /usr/include/CL "$prefix/include"
    {
        printf 'LIBRARY OpenCL.dll\nEXPORTS\n'
        nm -D --defined-only "$(gcc -print-file-name=libOpenCL.so)" | grep -o '\bcl[A-Z]\w*'
    } >OpenCL.def
    $target-dlltool -d OpenCL.def -l "$prefix/lib/libOpenCL.a"
    printf 'Name: OpenCL\nDescription: OpenCL\nVersion: 3.0\nCflags: -I%s\nLibs: -L%s -lOpenCL\n' \
        '${pcfiledir}/../../include' '${pcfiledir}/..' >"$prefix/lib/pkgconfig/OpenCL.pc"
}

fetch_sources
describe_opencl
build_zlib
# CMake's checks use only one processor, so the C++ libraries are built meanwhile.
build_c_libraries &
build_openexr
build_libraw
wait $!
cd "$prefix"
rm -rf "$work"
echo "$recipe" >recipe
