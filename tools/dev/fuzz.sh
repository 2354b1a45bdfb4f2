#!/bin/sh
# Fuzzes the parsers under ASan and UBSan, in build-fuzz/. Needs clang and its libFuzzer.
#
#     tools/dev/fuzz.sh                      runs each target briefly, from a fixed seed
#     tools/dev/fuzz.sh SECONDS [TARGET...]  runs each for SECONDS, and grows build-fuzz/corpus/
#
# An input that fails is kept in build-fuzz/findings/. To repeat the failure, give that file to
# build-fuzz/tests/fuzz/fuzz-TARGET. JOBS limits the compilers that run at once.
set -eu
cd "$(dirname "$0")/../.."
build=build-fuzz
seconds=${1:-}
case $seconds in
*[!0-9]* | 0*) echo "usage: tools/dev/fuzz.sh [SECONDS [TARGET...]]" >&2 && exit 2 ;;
esac
[ $# -eq 0 ] || shift
[ $# -gt 0 ] || set -- $(basename -s .c tests/fuzz/targets/*.c)

[ -e $build/build.ninja ] ||
    CC="$(command -v ccache) clang" meson setup $build -Dfuzzers=true -Dtests=enabled -Dtiff=enabled \
        -Djpeg=enabled -Dexif=enabled -Donnx=enabled -Dbioimageio=enabled \
        -Dauto_features=disabled -Doptimization=1 -Db_sanitize=address,undefined -Db_lundef=false \
        -Dc_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all'
ninja -C $build -j "${JOBS:-$(nproc)}" fuzzers core/clfilter-1

# The targets write a file or two for each input, which is many times faster in memory.
TMPDIR=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
trap 'rm -rf "$TMPDIR"' EXIT
trap 'exit 130' INT TERM
export TMPDIR UBSAN_OPTIONS=print_stacktrace=1
export ASAN_OPTIONS=quarantine_size_mb=32:clear_shadow_mmap_threshold=100000000
python3 tests/fuzz/seeds.py "$TMPDIR/seeds"
mkdir -p $build/findings

status=0
for target; do
    if [ -n "$seconds" ]; then
        corpus=$build/corpus/$target length="-max_total_time=$seconds"
    else
        corpus=$TMPDIR/$target length="-seed=1 -runs=5000"
    fi
    mkdir -p "$corpus"
    log=$build/$target.log
    # Small inputs must be handled in little time and memory. libFuzzer's clock ticks in seconds.
    if $build/tests/fuzz/fuzz-"$target" $length -max_len=8192 -timeout=2 -malloc_limit_mb=100 \
        -rss_limit_mb=600 -dict="$TMPDIR/seeds/$target.dict" \
        -artifact_prefix="$build/findings/$target-" "$corpus" "$TMPDIR/seeds/$target" 2>"$log"; then
        echo "$target: $(tail -n 1 "$log"), $(grep -o 'cov: [0-9]*' "$log" | tail -n 1)"
    else
        tail -n 60 "$log"
        echo "$target: FAILED; see $log"
        status=1
    fi
done
exit $status
