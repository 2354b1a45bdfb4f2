"""Reductions, stages on the host and inputs that only tiles need, against NumPy.

The filters are those of tests/support/plugins/sums.c.
"""

import re

import numpy as np
import pytest
from harness import SUPPORT, apply, disguise, noise, run
from scipy import ndimage

SUMS = ["--plugin-path", SUPPORT / "plugins", "--axes", "zyx"]
OWN_MEMORY = disguise(own_memory=1)
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread", "CLFILTER_DEVICE": "all"}
WAYS = {
    "whole": ([], {}),
    "tiled": (["--tile", 7], OWN_MEMORY),
    "small budget": (["--memory", "12K"], {}),
    "streamed": (["--host-memory", "12K"], {}),
    "two devices": (["--tile", 7, "--host-memory", "12K"], TWO_DEVICES),
}
EVERY_WAY = pytest.mark.parametrize("words, env", WAYS.values(), ids=WAYS)
VOLUME = noise((23, 29, 37), np.uint8)


def tally(samples):
    return np.bincount(samples.ravel(), minlength=256)


def explain(pipeline, *words):
    np.save("in.npy", VOLUME)
    return run("-i", "in.npy", "--explain", *SUMS, *words, pipeline).stdout


@EVERY_WAY
@pytest.mark.parametrize("along", ["z", "x", "xy", "xyz"])
def test_a_projection_equals_numpy(along, words, env):
    result = apply(VOLUME, f"brightest along={along}", *SUMS, *words, env=env)
    exact = VOLUME.max(tuple(map("zyx".index, along)))
    np.testing.assert_array_equal(result.squeeze(), exact)


@EVERY_WAY
def test_each_sample_counts_once_though_its_image_has_a_halo(words, env):
    """The median's input is the mask too, so its region is larger than the box that is counted."""
    pipeline = "median radius=1 border=wrap ! expr f=a>128 ! @m ; @in ! tally mask=@m"
    mask = ndimage.median_filter(VOLUME, 3, mode="wrap") > 128
    result = apply(VOLUME, pipeline, *SUMS, *words, env=env)
    np.testing.assert_array_equal(result.ravel(), tally(VOLUME[mask]))


@EVERY_WAY
def test_later_stages_read_a_total_through_windows(words, env):
    pipeline = """brightest along=z ! @top ! crop x=3 ! median radius=1,1,0 border=wrap ! @soft ;
        @in ! convert type=f32 ! expr f=b-a b=@top"""
    outputs = ["-o", "top=top.npy", "-o", "soft=soft.npy"]
    result, top = apply(VOLUME, pipeline, *SUMS, *words, *outputs, env=env), VOLUME.max(0)
    np.testing.assert_array_equal(result, top - VOLUME)
    np.testing.assert_array_equal(np.load("top.npy").squeeze(), top)
    soft = ndimage.median_filter(top[:, 3:], 3, mode="wrap")
    np.testing.assert_array_equal(np.load("soft.npy").squeeze(), soft)


@EVERY_WAY
def test_a_total_and_a_stage_on_the_host_report_once(words, env):
    np.save("in.npy", VOLUME)
    done = run("-i", "in.npy", "-o", "out.npy", *SUMS, *words, "tally ! running ! relu", env=env)
    np.testing.assert_array_equal(np.load("out.npy").ravel(), tally(VOLUME).cumsum())
    assert re.findall(r"counted (\d+)", done.stderr) == [str(VOLUME.size)]
    assert re.findall(r"starts with (\d+)", done.stderr) == [str(tally(VOLUME)[0])]


@pytest.mark.parametrize("way", ["whole", "tiled", "streamed"])
def test_a_stage_on_the_host_takes_an_input_and_gives_an_output(way):
    (words, env), image = WAYS[way], VOLUME.astype(np.float32)
    result = apply(image, "running", *SUMS, *words, env=env)
    np.testing.assert_array_equal(result.ravel(), image.ravel().cumsum())


@EVERY_WAY
def test_an_input_for_tiles_gives_the_same_result_before_a_crop(words, env):
    result = apply(VOLUME, "headroom ! relu ! crop x=30", *SUMS, *words, env=env)
    np.testing.assert_array_equal(result, (VOLUME.max(2, keepdims=True) - VOLUME)[..., 30:])


def test_one_tile_leaves_out_what_only_tiles_need():
    assert "brightest" not in explain("headroom")
    assert "brightest" in explain("headroom", "--tile", 9)


def test_one_tile_keeps_a_total_on_the_device():
    np.save("in.npy", VOLUME)
    words = ["-i", "in.npy", "-o", "out.npy", "--profile", *SUMS, "tally ! relu"]
    done = run(*words, env=OWN_MEMORY)
    assert "merge" not in done.stdout + done.stderr
    done = run(*words, "--tile", 9, env=OWN_MEMORY)
    assert "merge" in done.stdout + done.stderr


def test_reductions_that_are_ready_together_share_a_pass():
    pipeline = """brightest along=z ! @a ; @in ! relu ! brightest along=x ! @b ;
        @in ! expr f=a+b+c b=@a c=@b"""
    assert explain(pipeline, "--tile", 9).count("merged on the host") == 1
    exact = VOLUME.astype(int) + VOLUME.max(0) + VOLUME.max(2, keepdims=True)
    np.testing.assert_array_equal(apply(VOLUME, pipeline, *SUMS, "--tile", 9), exact.clip(0, 255))


def test_a_total_may_exceed_the_budget_of_the_device():
    volume = noise((3, 200, 300), np.uint8)
    result = apply(volume, "brightest along=z", *SUMS, "--memory", "40K")
    np.testing.assert_array_equal(result.squeeze(), volume.max(0))


def test_the_self_check_passes():
    env = {"CLFILTER_SELF_CHECK": "on", "CLFILTER_CACHE": "cache"}
    result = apply(VOLUME, "tally ! running ! headroom", *SUMS, env=env)
    np.testing.assert_array_equal(result.ravel(), VOLUME.size - tally(VOLUME).cumsum())
