"""Fallback: a run that fails as planned gets other kernels or smaller tiles, with a warning."""

import numpy as np
import pytest
from harness import BUILD, VARIANTS, apply, assert_rounded, call, disguise, noise, refusal, run
from numpy.testing import assert_array_equal
from scipy import ndimage

pytestmark = pytest.mark.skipif("cpu" not in VARIANTS, reason="for PoCL")
# The mock picks the programs that fail by their source, which a cached binary does not have.
UNCACHED = {"CLFILTER_CACHE": "", "CLFILTER_DEVICE": "0"}
VENDOR = "#define CLF_NVIDIA 90"
IMAGE = noise((40, 50))


def result_and_warnings(image, pipeline, *words, env):
    np.save("in.npy", image)
    done = run("-i", "in.npy", "-o", "out.npy", *words, pipeline, env=env)
    return np.load("out.npy"), done.stderr.splitlines()


@pytest.mark.sample(1)
@pytest.mark.parametrize("failure", ["fails_to_build", "fails_to_launch"])
def test_a_vendors_kernel_falls_back_to_the_portable_one_and_stays_fused(failure):
    env = UNCACHED | disguise(small_gpu=256, nvidia=1, **{failure: VENDOR})
    pipeline = "gaussian sigma=1 ! convert scale=2"
    result, warnings = result_and_warnings(IMAGE, pipeline, "--profile", env=env)
    assert_rounded(result, 2 * ndimage.gaussian_filter(IMAGE.astype(float), 1, mode="mirror"))
    assert [line for line in warnings if "without" in line] == warnings[:1]
    assert "gaussian runs without its NVIDIA kernels" in warnings[0]
    assert "gaussian+convert" in "".join(warnings)


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    "pipeline, tolerance", [("median radius=1", 0), ("nlm3d h=0.3 search=1", 1e-5), ("tonemap", 1)]
)
def test_kernels_with_vendor_instructions(pipeline, tolerance):
    env = UNCACHED | disguise(small_gpu=256, nvidia=1, fails_to_build=VENDOR)
    result, warnings = result_and_warnings(IMAGE, pipeline, env=env)
    np.testing.assert_allclose(result, apply(IMAGE, pipeline), 0, tolerance)
    assert "without its NVIDIA kernels" in "".join(warnings)


def test_a_variant_falls_back_to_the_next_unless_it_was_asked_for():
    env = UNCACHED | disguise(fails_to_build='#line 1 "cpu.cl"')
    result, warnings = result_and_warnings(IMAGE, "median radius=1", env=env)
    assert_array_equal(result, ndimage.median_filter(IMAGE, 3, mode="mirror"))
    assert "median runs without its fastest kernels" in warnings[0]
    message = refusal(IMAGE, "median radius=1", "--tuning", "variant=cpu", env=env)
    assert "does not compile" in message and "without" not in message


def test_if_nothing_builds_the_failure_is_reported_once():
    message = refusal(IMAGE, "median radius=1 ! relu", env=UNCACHED | disguise(fails_to_build="#"))
    assert message.count("does not compile") == 1 and "without" not in message


@pytest.mark.parametrize("own_memory", [0, 1])
@pytest.mark.parametrize("shape", [(1500, 1400), (100, 150, 140)], ids=str)
def test_a_device_that_runs_out_of_memory_gets_smaller_tiles(shape, own_memory):
    image, pipeline = noise(shape), "gaussian sigma=2 border=wrap ! median radius=1,1"
    env = disguise(own_memory=own_memory, free_memory=5 << 20 if own_memory else 12 << 20)
    result, warnings = result_and_warnings(image, pipeline, env=env)
    assert_array_equal(result, apply(image, pipeline))
    assert len(warnings) == 1 and "tiles are made smaller" in warnings[0]


@pytest.mark.parametrize("number", [1, 3])
def test_an_upload_that_fails_late_is_not_overlooked(number):
    image, env = noise((1200, 1100)), disguise(own_memory=1, loses_upload=number)
    result, warnings = result_and_warnings(image, "convert scale=2", env=env)
    assert_array_equal(result, 2 * image)
    assert "tiles are made smaller" in warnings[0]


def test_a_device_with_no_memory_left_is_named_as_that():
    env = disguise(own_memory=1, free_memory=1000)
    assert "the device is out of memory" in refusal(noise((900, 900)), "box radius=1", env=env)


def test_frames_in_flight_share_buffers_when_memory_is_short():
    env = disguise(own_memory=1, free_memory=3 << 20)
    shown = call(BUILD / "docs/examples/camera", env=env).stdout.splitlines()
    assert shown == [f"frame {frame}: {10 * frame}" for frame in range(8)]
