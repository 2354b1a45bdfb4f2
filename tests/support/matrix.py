"""Finds matrix units to test on: an NVIDIA card's, or else the mock in matrix_units/."""

import functools
import re
import shutil

import pytest
from harness import ROOT, SUPPORT, disguise, run

# With one compute unit a small image keeps the card busy, and so gets the kernels of a large one.
BUSY, IDLE = 1, 1000


@functools.cache
def nvidia_card():
    """Returns the index of the first NVIDIA card, or None."""
    devices = run("--devices", env={"CLFILTER_DEVICE": ""}).stdout
    found = re.search(r"^\s*(\d+)\b.*NVIDIA", devices, re.MULTILINE)
    return found and found[1]


def card_or_mock(units):
    """Returns the environment for a card, real or not, that reports so many compute units."""
    if nvidia_card() is not None:
        return disguise(compute_units=units) | {"CLFILTER_DEVICE": nvidia_card()}
    if not shutil.which("clang"):
        pytest.skip("without an NVIDIA card, the mock of matrix units needs clang")
    env = disguise(gpu=1, nvidia=1, compute_units=units)
    return env | {
        "LD_PRELOAD": f"{SUPPORT / 'matrix-units.so'}:{env['LD_PRELOAD']}",
        "MATRIX_INSTRUCTIONS": ROOT / "tests/support/matrix_units/instructions.cl",
        "CLFILTER_DEVICE": "gpu",
        "CLFILTER_CACHE": "",
        "CLFILTER_SELF_CHECK": "off",
    }
