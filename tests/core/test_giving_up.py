"""Kernels that give up on their data, so that the next variant takes over; see demanding.c.

api/giving_up.c tests the ways of running that only the C API has.
"""

import re
from pathlib import Path

import numpy as np
import pytest
from harness import CHECK, SUPPORT, VARIANTS, call, disguise, noise, refusal, run
from numpy.testing import assert_array_equal

PLUGINS = ("--plugin-path", SUPPORT / "plugins")
CAUSE = "a value is over 100% of the limit"
WARNING = f"doubler runs without its fastest kernels, because of this: {CAUSE}"
TWO = {"POCL_DEVICES": "pthread pthread", "POCL_MAX_PTHREAD_COUNT": 2, "CLFILTER_DEVICE": "all"}
for_pocl = pytest.mark.skipif("cpu" not in VARIANTS, reason="for PoCL")


def with_large_end(shape):
    image = noise(shape)
    image.flat[-1] = 5000
    return image


def outcome(image, pipeline, *words, env=None):
    np.save("in.npy", image)
    said = run("-i", "in.npy", "-o", "out.npy", *PLUGINS, *words, pipeline, env=env).stderr
    return said, re.findall(r"warning: (.*)", said)


def assert_redone(image, *words, env=None):
    said, warnings = outcome(image, "doubler", *words, env=env)
    assert_array_equal(np.load("out.npy"), 2 * image)
    assert warnings == [WARNING]
    return said


def test_small_values_keep_the_first_variant():
    image = noise((20, 30))
    said, warnings = outcome(image, "doubler", "--profile", "--tile", 8)
    assert_array_equal(np.load("out.npy"), 2 * image)
    assert "look_for_large" in said and not warnings


@pytest.mark.parametrize(
    "words",
    [(), ("--tile", 16), ("--host-memory", "100K"), ("--axes", "tyx"), ("--tuning", "rows=8")],
    ids=str,
)
@pytest.mark.parametrize("own_memory", [0, 1])
def test_the_work_is_redone(words, own_memory):
    assert_redone(with_large_end((20, 40, 50)), *words, env=disguise(own_memory=own_memory))


@for_pocl
@pytest.mark.parametrize("words", [("--tile", 8), ("--host-memory", "1M"), ("--axes", "tyx")])
def test_on_two_devices(words):
    image = noise((40, 64, 64))
    image[20:, ::8, ::8] = 5000
    assert_redone(image, *words, env=TWO)


@for_pocl
def test_fusion_and_vendor_code_stay():
    image, env = (
        with_large_end((20, 30)),
        disguise(small_gpu=256, nvidia=1) | {"CLFILTER_DEVICE": 0},
    )
    said, warnings = outcome(image, "doubler ! convert scale=2", "--profile", env=env)
    assert_array_equal(np.load("out.npy"), 4 * image)
    assert warnings == [WARNING] and re.search(r"doubler\+convert.*copy", said)


def test_the_next_variant_keeps_the_budget():
    image = with_large_end((500, 500))
    assert_redone(image, "--memory", "2100K", env=disguise(own_memory=1, free_memory=2100 << 10))


def test_a_next_variant_that_does_not_fit():
    said = refusal(with_large_end((500, 500)), "doubler whole=true", *PLUGINS, "--memory", "2100K")
    assert CAUSE in said and "with other kernels, this pipeline needs at least" in said
    assert said.rstrip().endswith("; try whole=false")


@pytest.mark.parametrize(
    "words", [("doubler wide=false",), ("doubler", "--tuning", "variant=narrow")]
)
def test_with_no_other_variant_the_run_fails(words):
    said = refusal(with_large_end((20, 30)), *words, *PLUGINS)
    assert f"doubler: its variant narrow cannot do this data: {CAUSE}" in said
    assert "warning" not in said


@for_pocl
def test_the_self_check_reaches_no_verdict():
    """The miniature's noise, from 0 to 1, is over the limit, while the real image is not."""
    Path("cache").mkdir()
    image, env = noise((40, 50)) / 100, {"CLFILTER_SELF_CHECK": "on", "CLFILTER_CACHE": "cache"}
    assert not outcome(image, "doubler limit=0.02", env=env)[1]
    assert_array_equal(np.load("out.npy"), 2 * image)
    assert not list(Path("cache/verdicts").glob("*"))
    assert not outcome(image, "doubler limit=2", env=env)[1]
    assert list(Path("cache/verdicts").glob("*"))


def test_clfilter_check_finds_no_fault():
    assert "FAIL" not in call(CHECK, *PLUGINS, "--tiny", "doubler").stdout
