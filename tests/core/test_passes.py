"""Plans under small budgets: chains are cut into passes, shared work is kept, and a plan that is
slow or exceeds --host-memory says so."""

import re

import numpy as np
import pytest
from harness import SUPPORT, apply, disguise, noise, refusal, run
from numpy.testing import assert_array_equal

PLUGINS = ["--plugin-path", SUPPORT / "plugins"]
CHAIN = " ! ".join(["gaussian sigma=1"] * 8)
VOLUME = noise((96, 80, 72))
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread", "CLFILTER_DEVICE": "all"}


def plan(image, pipeline, *words, env=None):
    """Returns the text of --explain, and the warnings."""
    np.save("in.npy", image)
    done = run("-i", "in.npy", "--explain", *PLUGINS, *words, pipeline, env=env)
    return done.stdout, re.findall("warning: (.*)", done.stderr)


def device_memory(text):
    return int(re.search(r"device memory: (\d+)", text)[1])


@pytest.mark.parametrize(
    "words, env",
    [([], {}), (["--host-memory", "6M"], disguise(own_memory=1)), ([], TWO_DEVICES)],
    ids=["plain", "limited host", "two devices"],
)
def test_a_long_chain_is_cut_and_keeps_its_bits(words, env):
    words = ["--memory", "1M", *words]
    text, warnings = plan(VOLUME, CHAIN, *words, env=env)
    assert "kept on the host" in text and device_memory(text) <= 1 << 20 and not warnings
    assert_array_equal(apply(VOLUME, CHAIN, *words, env=env), apply(VOLUME, CHAIN))


def test_a_cut_is_kept_on_the_device_if_the_host_has_no_room():
    words = ["--memory", "7M", "--host-memory", "1M"]
    text, _ = plan(VOLUME, CHAIN, *words)
    assert "kept on the device" in text and device_memory(text) <= 7 << 20
    assert_array_equal(apply(VOLUME, CHAIN, *words), apply(VOLUME, CHAIN))


def test_a_chain_with_branches_is_cut():
    pipeline = f"gaussian sigma=1 ! @early ! {CHAIN} ! expr f=a-b b=@early ! {CHAIN}"
    assert "kept on the host" in plan(VOLUME, pipeline, "--memory", "1M")[0]
    assert_array_equal(apply(VOLUME, pipeline, "--memory", "1M"), apply(VOLUME, pipeline))


def test_a_chain_that_cannot_be_cut_warns_once_of_its_halos():
    np.save("in.npy", noise((2, 300, 300)))
    words = ["--axes", "tyx", "--memory", "150K", "--host-memory", "300K"]
    told = run("-i", "in.npy", "-o", "out.npy", *words, CHAIN).stderr
    (factor,) = re.findall(r"halos make ([\d.]+) times the work; raise .*--host-memory", told)
    assert float(factor) > 2


def test_a_budget_that_only_cuts_could_meet_names_the_way_out():
    told = refusal(VOLUME, CHAIN, "--memory", "200K", "--host-memory", "1M")
    assert "at least" in told and "more --host-memory" in told


def test_a_forced_tile_and_a_large_budget_cut_nothing():
    for words in [["--tile", 16], ["--memory", "1G"]]:
        text, warnings = plan(VOLUME, CHAIN, *words)
        assert "pass 2" not in text and not warnings


def test_work_that_several_passes_need_is_done_once():
    pipeline = "gaussian sigma=1 ! gaussian sigma=1 ! headroom ! headroom"
    text, _ = plan(VOLUME, pipeline, "--memory", "2M")
    assert text.count("gaussian ->") == 2
    cramped = apply(VOLUME, pipeline, *PLUGINS, "--memory", "2M")
    assert_array_equal(cramped, apply(VOLUME, pipeline, *PLUGINS))


@pytest.mark.parametrize(
    "pipeline, least, cause",
    [
        ("reorient axes=3,2,1", VOLUME.nbytes, "transposition"),
        ("gaussian sigma=3", 2 * 25 * VOLUME[0].nbytes, "whole slices"),
        ("brightest along=x ! expr f=a+b b=@in ! crop width=1", 96 * 80 * 4, "host memory"),
        ("label", VOLUME.size // 4, "because label keeps"),
    ],
    ids=["transposition", "halo", "total", "tables"],
)
def test_a_plan_that_must_exceed_the_hosts_budget_says_so(pipeline, least, cause):
    _, warnings = plan(VOLUME, pipeline, "--host-memory", "30K")
    (warning,) = [line for line in warnings if "bytes of host memory" in line]
    assert cause in warning and int(re.search(r"needs (\d+) bytes", warning)[1]) >= least


@pytest.mark.parametrize(
    "pipeline",
    ["reorient axes=2,-1,-3", "brightest along=z", "brightest along=y", "expr f=a/b b=@flat"],
)
def test_what_can_stream_does_so_within_the_budget(pipeline):
    flat = noise(VOLUME.shape[1:]) + 1
    whole = apply(VOLUME, pipeline, *PLUGINS, flat=flat)
    words = ["-i", "flat=flat.npy", "--host-memory", "300K"]
    text, warnings = plan(VOLUME, pipeline, *words)
    assert not warnings and int(re.search(r"pass 1: (\d+)", text)[1]) > 8
    assert_array_equal(apply(VOLUME, pipeline, *PLUGINS, *words), whole)


def test_tiles_get_very_small_after_stages_that_shrink():
    image, pipeline = noise((512, 512)), " ! ".join(["halve"] * 5)
    text, _ = plan(image, pipeline, "--memory", "40K")
    assert "pass 2" not in text
    assert_array_equal(apply(image, pipeline, *PLUGINS, "--memory", "40K"), image[31::32, 31::32])


def test_tiles_follow_an_alignment_through_a_change_of_scale():
    assert "tiles of 6x6," in plan(noise((90, 90)), "blocks ! halve", "--tile", 5)[0]


def test_a_small_input_streams_if_its_result_exceeds_the_hosts_budget():
    image, pipeline = noise((96, 80, 72), np.uint8), "convert type=f32"
    text, warnings = plan(image, pipeline, "--host-memory", "1200K")
    assert "1 tile of" not in text and not warnings
    assert_array_equal(apply(image, pipeline, "--host-memory", "1200K"), image)


@pytest.mark.parametrize("source, result", [("in.png", "out.npy"), ("in.npy", "out.png")])
def test_a_file_that_cannot_stream_is_named_if_it_exceeds_the_hosts_budget(source, result):
    np.save("in.npy", noise((300, 300), np.uint8))
    run("-i", "in.npy", "-o", "in.png")
    told = run("-i", source, "-o", result, "--host-memory", "50K").stderr
    assert re.search(r"at least 90000 bytes of host memory.*\.png cannot stream", told)
    assert "host memory" not in run("-i", source, "-o", result, "--host-memory", "100K").stderr


def test_the_result_of_a_file_that_cannot_stream_keeps_to_the_hosts_budget():
    np.save("in.npy", noise((300, 300), np.uint8))
    run("-i", "in.npy", "-o", "in.png")
    words = ["--host-memory", "150K", "--explain", "convert type=f32"]
    assert "1 tile of" not in run("-i", "in.png", "-o", "out.npy", *words).stdout
