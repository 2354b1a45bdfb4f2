"""Runs that are spread over several devices, which are two instances of PoCL's CPU device."""

import re
from pathlib import Path

import numpy as np
import pytest
from harness import SUPPORT, VARIANTS, apply, noise, run
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.skipif("cpu" not in VARIANTS, reason="for PoCL")
TWO = {"POCL_DEVICES": "pthread pthread", "POCL_MAX_PTHREAD_COUNT": 2}
BLUR = "gaussian sigma=3 border=wrap ! expr f=a+x"


def shared(image, pipeline, *words, device="all"):
    """Runs a pipeline on both devices. Returns the result, and how many tiles each device took."""
    np.save("in.npy", image)
    done = run("-i", "in.npy", "-o", "shared.npy", "--device", device, *words, pipeline, env=TWO)
    return np.load("shared.npy"), [int(n) for n in re.findall(r"took (\d+) of", done.stderr)]


def test_the_tiles_of_a_large_image():
    image = noise((1100, 1000))
    result, shares = shared(image, BLUR)
    assert_array_equal(result, apply(image, BLUR))
    assert len(shares) == 2 and sum(shares) == 8


def test_both_take_part_with_one_statistic():
    image, words = noise((300, 400)), ("--plugin-path", SUPPORT / "plugins")
    result, shares = shared(image, f"level ! {BLUR}", *words, "--tile", 8, device="0,1")
    assert_array_equal(result, apply(image, f"level ! {BLUR}", *words))
    assert min(shares) > 0 and sum(shares) == 38 * 50


def test_a_volume_that_streams():
    volume = noise((40, 64, 64))
    result, shares = shared(volume, BLUR, "--host-memory", "1M")
    assert_array_equal(result, apply(volume, BLUR))
    assert sum(shares) >= 8


def test_the_frames_of_a_series_come_in_order():
    series = noise((300, 30, 40))
    result, shares = shared(series, BLUR, "--axes", "tyx")
    assert_array_equal(result, apply(series, BLUR, "--axes", "tyx"))
    assert min(shares) > 0 and sum(shares) == 300


def test_a_batch():
    images = noise((40, 30, 40))
    for number, image in enumerate(images):
        np.save(f"{number}.npy", image)
    done = run("-i", "*.npy", "-o", "out/{name}.npy", "--device", "all", "convert scale=2", env=TWO)
    assert sum(map(int, re.findall(r"took (\d+) of", done.stderr))) == 40
    assert_array_equal([np.load(f"out/{number}.npy") for number in range(40)], 2 * images)


def test_a_failure_is_reported_once_and_leaves_no_file():
    np.save("in.npy", noise((60, 60)))
    words = "--plugin-path", SUPPORT / "plugins", "--tile", 8, "faulty fault=syntax"
    done = run("-i", "in.npy", "-o", "out.npy", "--device", "all", *words, env=TWO, status=1)
    assert done.stderr.count("does not compile") == 1 and not Path("out.npy").exists()


def test_both_give_up_a_fusion_that_does_not_build():
    volume, words = noise((40, 64, 64)), ("--plugin-path", SUPPORT / "plugins")
    result, _ = shared(volume, "twice ! clash", *words, "--host-memory", "1M")
    assert_array_equal(result, -2 * volume)


def test_a_list_with_a_missing_device():
    np.save("in.npy", noise((6, 6)))
    done = run("-i", "in.npy", "-o", "out.npy", "--device", "0,9", env=TWO, status=1)
    assert "no OpenCL device matches '0,9'" in done.stderr


def test_the_devices_share_one_configured_stage():
    image, words = noise((30, 40)), ("--plugin-path", SUPPORT / "plugins", "--tile", 8)
    np.save("in.npy", image)
    Path("number.txt").write_text("3\n")
    words += ("-i", "in.npy", "-o", "out.npy", "--device", "all", "add_from_file file=number.txt")
    notes = run(*words, env=TWO).stderr
    assert notes.count("configuring") == notes.count("reading") == 1 and notes.count("took") == 2
    assert_array_equal(np.load("out.npy"), image + 3)
