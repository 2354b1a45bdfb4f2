#!/bin/sh
# Fuzzes the parsers under ASan and UBSan, in build-fuzz/. Needs clang and its libFuzzer.
#
#     tools/dev/fuzz.sh                      runs each target briefly, from a fixed seed
#     tools/dev/fuzz.sh SECONDS [TARGET...]  runs each for SECONDS, and grows build-fuzz/corpus/
#
# An input that fails is kept in build-fuzz/findings/. To repeat the failure, give that file to
# build-fuzz/tests/fuzz/fuzz-TARGET. JOBS limits the compilers and the targets that run at once.
set -eu
cd "$(dirname "$0")/../.."
build=build-fuzz
seconds=${1:-} jobs=${JOBS:-$(nproc)}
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
ninja -C $build -j "$jobs" fuzzers core/clfilter-1

# The targets write a file or two for each input, which is many times faster in memory.
TMPDIR=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
trap 'rm -rf "$TMPDIR"' EXIT
trap 'exit 130' INT TERM
export TMPDIR UBSAN_OPTIONS=print_stacktrace=1
export ASAN_OPTIONS=quarantine_size_mb=32:clear_shadow_mmap_threshold=100000000
python3 tests/fuzz/seeds.py "$TMPDIR/seeds"
mkdir -p $build/findings

# Usage: fuzz TARGET
fuzz() {
    if [ -n "$seconds" ]; then
        corpus=$build/corpus/$1 length="-max_total_time=$seconds"
    else
        corpus=$TMPDIR/$1 length="-seed=1 -runs=5000"
    fi
    mkdir -p "$corpus"
    log=$build/$1.log
    # Small inputs must be handled in little time and memory. libFuzzer's clock ticks in seconds.
    if $build/tests/fuzz/fuzz-"$1" $length -max_len=8192 -timeout=2 -malloc_limit_mb=100 \
        -rss_limit_mb=600 -dict="$TMPDIR/seeds/$1.dict" \
        -artifact_prefix="$build/findings/$1-" "$corpus" "$TMPDIR/seeds/$1" 2>"$log"; then
        echo "$1: $(tail -n 1 "$log"), $(grep -o 'cov: [0-9]*' "$log" | tail -n 1)"
        : >"$TMPDIR/$1.passed"
    else
        tail -n 60 "$log"
        echo "$1: FAILED; see $log"
    fi
}

# Each job takes the targets whose mark it is the first to make. The jobs ignore Ctrl-C, but find no
# place for further marks once this script has ended.
for _ in $(seq "$jobs"); do
    for target; do
        if mkdir "$TMPDIR/$target.taken" 2>/dev/null; then fuzz "$target"; fi
    done &
done
wait
for target; do
    [ -e "$TMPDIR/$target.passed" ]
done
