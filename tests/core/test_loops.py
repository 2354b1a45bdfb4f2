"""Launches that repeat until a flag clears, and reports on scratch memory; see looper.c."""

import re

import numpy as np
import pytest
from harness import SUPPORT, apply, refusal, run
from numpy.testing import assert_array_equal

PLUGINS = ("--plugin-path", SUPPORT / "plugins")
IMAGE = np.arange(600, dtype=np.float32).reshape(20, 30)


def output_of(pipeline, *words):
    np.save("in.npy", IMAGE)
    done = run("-i", "in.npy", "-o", "out.npy", *PLUGINS, *words, pipeline)
    return done.stdout + done.stderr


@pytest.mark.parametrize("words", [(), ("--tile", 8)])
@pytest.mark.parametrize("rounds", [1, 2, 100])
def test_scratch_memory_lasts_from_round_to_round(rounds, words):
    result = apply(IMAGE, f"looper rounds={rounds}", *PLUGINS, *words)
    assert_array_equal(result, IMAGE + 2 * rounds)


def test_one_round_too_many():
    said = refusal(IMAGE, "looper rounds=8 limit=7", *PLUGINS)
    assert "looper: its loop is not done with this image after its limit of 7 rounds" in said


def test_a_report_sees_scratch_memory_after_the_last_launch():
    assert re.findall(r"looper: added (\S+)", output_of("looper rounds=3")) == ["6"]


def test_the_plan_shows_the_loops():
    said = output_of("looper rounds=3 limit=9", "--explain")
    assert said.count("    repeat, for at most 9 rounds:\n") == 2
    assert re.findall(r"^ {6}kernel (\w+)", said, re.M) == ["count", "set", "add"] * 2


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("nested", "it begins a loop inside another"),
        ("unended", "it begins a loop that it does not end"),
        ("unbegun", "it ends a loop that it has not begun"),
        ("empty", "no launch in a loop takes the loop's flag"),
        ("no_rounds", "a loop must allow at least one round"),
        ("reports_output", "it may report once"),
        ("reports_twice", "it may report once"),
    ],
)
def test_misuse(fault, message):
    assert f"looper: {message}" in refusal(IMAGE, f"looper rounds=2 fault={fault}", *PLUGINS)


@pytest.mark.parametrize(
    ("count", "links", "words"),
    [(1, 1, ()), (7, 3, ("--tile", 8)), (1200, 3, ()), (2, 2000, ())],
    ids=str,
)
def test_a_counted_loop(count, links, words):
    """See demanding.c. The links of a long body would not fit the 64 buffers without sharing."""
    result = apply(IMAGE, f"rounder count={count} links={links}", *PLUGINS, *words)
    assert_array_equal(result, IMAGE + sum(5 + number + links for number in range(count)))


def test_the_plan_shows_a_counted_loop():
    assert "    repeat, for 9 rounds:\n" in output_of("rounder count=9", "--explain")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("count=0", "a loop must allow at least one round"),
        ("count=2147483648", "a counted loop has at most 2^31 - 1 rounds"),
        ("count=2 links=0", "a loop has no launch"),
    ],
)
def test_misuse_of_a_counted_loop(arguments, message):
    assert f"rounder: {message}" in refusal(IMAGE, f"rounder {arguments}", *PLUGINS)
