#!/bin/sh
# Usage: oidn_hosts.sh [tools] [blender] [ospray]
#
# Installs programs that use Open Image Denoise in build-hosts/, for tests/ports/test_oidn_hosts.py
# and tools/bench/studies/oidn_library.py. "tools" are OIDN's own. It needs micromamba, and skips
# what is there already.
set -eu
hosts=$(realpath "$(dirname "$0")/../..")/build-hosts

# Usage: create NAME PACKAGE...
create() {
    name=$1
    shift
    micromamba create --yes --quiet --prefix "$hosts/$name" --channel conda-forge "$@"
}

for host; do
    [ ! -e "$hosts/$host/installed" ] || continue
    rm -rf "${hosts:?}/$host"
    case $host in
    tools) create tools openimagedenoise=2.5.1 libopenimageio=3.1 ;;
    ospray) create ospray ospray=3.2.0 ;;
    blender)
        # Blender's module works with only this release of Python.
        create blender python=3.11 pip
        "$hosts/blender/bin/python" -m pip install --quiet bpy==4.5.18
        ;;
    *) echo "$0: there is no host '$host'" >&2 && exit 2 ;;
    esac
    : >"$hosts/$host/installed"
done
