"""A stage that needs whole slices or volumes, and advises on memory; see demanding.c."""

import pytest
from harness import SUPPORT, VARIANTS, apply, disguise, noise, refusal
from numpy.testing import assert_array_equal

PLUGINS = ("--plugin-path", SUPPORT / "plugins")
ADVICE = "; try window=128,128,64 overlap=0.5\n"
STACK = noise((12, 100, 110))
EXPECTED = STACK - (STACK[:, :1, :1] + STACK[:, -1:, -1:])


@pytest.mark.parametrize("words", [(), ("--tile", 8), ("--memory", "500K")], ids=str)
def test_a_stack_is_cut_only_between_slices(words):
    """One slice takes 440,000 bytes."""
    assert_array_equal(apply(STACK, "slicer", *PLUGINS, *words), EXPECTED)


@pytest.mark.skipif("cpu" not in VARIANTS, reason="for PoCL")
@pytest.mark.parametrize("pipeline", ["slicer", "slicer volume=true"])
def test_two_devices_keep_slices_whole(pipeline):
    env = {"POCL_DEVICES": "pthread pthread", "CLFILTER_DEVICE": "all"}
    assert_array_equal(apply(STACK, pipeline, *PLUGINS, "--tile", 8, env=env), EXPECTED)


@pytest.mark.parametrize(
    ("pipeline", "memory", "cause"),
    [
        ("slicer", "400K", "but the budget is"),
        ("box radius=1 ! slicer volume=true ! box radius=1", "2M", "but the budget is"),
        ("slicer features=4000000", "1G", "but the largest that"),
        ("slicer features=100000000", "1G", "past the limit of 2^29 samples"),
    ],
)
def test_a_refusal_ends_with_the_advice(pipeline, memory, cause):
    said = refusal(STACK, pipeline, *PLUGINS, "--memory", memory)
    assert cause in said and said.endswith(ADVICE) and said.count("window=") == 1


def test_memory_that_runs_out_for_good():
    env = disguise(own_memory=1, free_memory=2 << 20)
    said = refusal(STACK, "slicer volume=true", *PLUGINS, env=env)
    assert "out of memory" in said and said.endswith(ADVICE) and said.count("window=") == 1


def test_another_stage_that_does_not_fit_gets_no_advice():
    said = refusal(STACK, "doubler whole=true ! slicer features=1", *PLUGINS, "--memory", "500K")
    assert "try whole=false" in said and "window=" not in said
