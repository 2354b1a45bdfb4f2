#!/bin/sh
# Runs a program with clfilter's libOpenImageDenoise in place of its own. The build fills in the
# words between at signs.
#
# Many programs find their copy through an RPATH, which LD_LIBRARY_PATH cannot override. So the
# library is preloaded, and the loader then takes it for any later request of the same soname.
set -eu

usage() {
    cat <<'END'
Usage: clfilter-oidn PROGRAM [ARGUMENT]...
       clfilter-oidn --library

Runs a program that uses Intel Open Image Denoise 2, so that it denoises with clfilter instead.
The programs that it starts do so too. The exit status is the program's own. For example:

    clfilter-oidn blender -b scene.blend -f 1

Set the program to denoise on the CPU. The work then runs on the best OpenCL device, or on the one
that CLFILTER_DEVICE names. With OIDN_VERBOSE=1, the library says which that is.

Options:
  --library      print the path of the library, and run nothing
  --version      print clfilter's version
  -h, --help     print this text
END
}

# Usage: fail STATUS MESSAGE
fail() {
    printf 'clfilter-oidn: %s\n' "$2" >&2
    exit "$1"
}

# Prints the library's folder, which lies beside this script in a build folder.
library_folder() {
    here=$(dirname -- "$(readlink -f -- "$0")")
    for folder in oidn '@FOLDER@'; do
        (CDPATH='' cd -P -- "$here" && cd -P -- "$folder" && [ -e '@PRELOAD@' ] && pwd) \
            2>/dev/null && return
    done
    fail 1 "the library is missing from @FOLDER@, as seen from $here"
}

# Usage: run_on FOLDER PROGRAM [ARGUMENT]...
# This sets no variables of its own, because any that the user has exported would change.
run_on() {
    export LD_LIBRARY_PATH="$1${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
    # The user's own preloads stay first, as a sanitizer's or a tracer's must be. LD_PRELOAD cannot
    # hold a blank, so the library may have to be found by a name that no RPATH leads to.
    case $1 in
    '') exit 1 ;;
    *[:\;]*) fail 1 "the loader cannot use a folder with ':' or ';' in its path: $1" ;;
    *' '*) export LD_PRELOAD="${LD_PRELOAD:+$LD_PRELOAD:}@PRELOAD@" ;;
    *) export LD_PRELOAD="${LD_PRELOAD:+$LD_PRELOAD:}$1/@PRELOAD@" ;;
    esac
    # PoCL 3 and its later releases name this limit differently.
    if [ "${OIDN_NUM_THREADS:-0}" -gt 0 ] 2>/dev/null; then
        export POCL_MAX_PTHREAD_COUNT="${POCL_MAX_PTHREAD_COUNT:-$OIDN_NUM_THREADS}"
        export POCL_CPU_MAX_CU_COUNT="${POCL_CPU_MAX_CU_COUNT:-$OIDN_NUM_THREADS}"
    fi
    shift
    exec "$@"
}

case ${1-} in
-h | --help) usage && exit ;;
--version) echo 'clfilter-oidn @VERSION@' && exit ;;
--library) folder=$(library_folder) && printf '%s/libOpenImageDenoise.so.2\n' "$folder"; exit ;;
--) shift ;;
-*) fail 2 "unknown option '$1'; see --help" ;;
esac
[ $# -gt 0 ] || fail 2 "name a program to run; see --help"
command -v -- "$1" >/dev/null || fail 127 "there is no program '$1'"
run_on "$(library_folder)" "$@"
