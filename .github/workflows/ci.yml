# Runs each step of .ci/run as its own job. Pushes to main and pull requests get the sampled steps.
# The weekly run, and a run that is started by hand, get the full ones.
name: CI
on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
permissions:
  contents: read
concurrency:
  group: ${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}
jobs:
  check:
    name: ${{ matrix.step }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        step: [lint, tests, portability, rusticl, long, asan, tsan, fuzz, windows, oidn, arm, fallbacks]
        # These two steps belong only to the full run.
        exclude:
          - step: ${{ (github.event_name == 'push' || github.event_name == 'pull_request') && 'arm' || '' }}
          - step: ${{ (github.event_name == 'push' || github.event_name == 'pull_request') && 'fallbacks' || '' }}
    env:
      FULL: ${{ (github.event_name == 'schedule' || github.event_name == 'workflow_dispatch') && 'full' || '' }}
      # The container's home folder belongs to another user, and pip refuses to cache there.
      CCACHE_DIR: /cache/ccache
      CCACHE_MAXSIZE: 200M
      PIP_CACHE_DIR: /cache/pip
      XDG_DATA_HOME: /cache/data
    steps:
      - run: apt-get update -qq && apt-get install -qq --no-install-recommends bzip2 ca-certificates git zstd
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - name: Cache Python packages
        uses: actions/cache@v4
        with:
          path: /cache/pip
          key: pip-${{ hashFiles('tests/requirements.txt') }}
      - name: Cache the denoiser's weights
        uses: actions/cache@v4
        with:
          path: /cache/data/clfilter/weights
          key: weights-${{ hashFiles('tools/weights/**') }}
      - name: Cache compiled objects
        uses: actions/cache@v4
        with:
          path: /cache/ccache
          key: ccache-${{ matrix.step }}-${{ github.sha }}
          restore-keys: ccache-${{ matrix.step }}-
      # The full run builds these anew, and so takes in Debian's latest fixes.
      - name: Cache the libraries for Windows
        if: matrix.step == 'windows' && env.FULL == ''
        uses: actions/cache@v4
        with:
          path: build-windows/libraries
          key: windows-${{ hashFiles('tools/package/windows/libraries.sh') }}
      # Nothing prunes the kernel cache, so it starts empty whenever a kernel's source changes.
      - name: Cache compiled kernels
        if: matrix.step != 'lint' && matrix.step != 'fuzz'
        uses: actions/cache@v4
        with:
          path: build/tests/kernels
          key: kernels-${{ hashFiles('cl/**', 'plugins/**/*.cl') }}-${{ matrix.step }}-${{ github.sha }}
          restore-keys: kernels-${{ hashFiles('cl/**', 'plugins/**/*.cl') }}-${{ matrix.step }}-
      - name: Install micromamba, for OIDN's own programs
        if: matrix.step == 'oidn'
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run ${FULL:+"$FULL"} ${{ matrix.step }}
