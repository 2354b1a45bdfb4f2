"""Runs random_pipelines.c, four pipelines at a time. Every other case mocks a small GPU."""

import pytest
from harness import BUILD, SUPPORT, call, disguise

# Each case compiles dozens of programs, so all but the first two run only with --full.
SLOW = [pytest.mark.unsanitized, pytest.mark.sample(0)]
SEEDS = [0, 4, *(pytest.param(seed, marks=SLOW) for seed in range(8, 64, 4))]


@pytest.mark.long
@pytest.mark.parametrize("seed", SEEDS)
def test_whole_tiled_fused_and_reference_agree(seed):
    env = disguise(small_gpu=256) | {"CLFILTER_DEVICE": "0"} if seed % 8 else {}
    env["CLFILTER_PLUGIN_PATH"] = SUPPORT / "plugins"
    lines = call(BUILD / "tests/test-random-pipelines", seed, 4, env=env).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["ok"] * 4
