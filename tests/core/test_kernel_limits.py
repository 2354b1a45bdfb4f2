"""A kernel may have lower limits than its device, and its launches are then fitted to them."""

import numpy as np
import pytest
from harness import (
    CHECK,
    SUPPORT,
    VARIANTS,
    apply,
    assert_rounded,
    call,
    disguise,
    examples,
    noise,
    run,
)
from scipy import ndimage

pytestmark = pytest.mark.skipif("cpu" not in VARIANTS, reason="for PoCL")
IMAGE = noise((120, 50))


def small_gpu(**traits):
    return {"CLFILTER_DEVICE": "0"} | disguise(small_gpu=256, **traits)


def quiet_result(pipeline, *words, env):
    np.save("in.npy", IMAGE)
    assert run("-i", "in.npy", "-o", "out.npy", *words, pipeline, env=env).stderr == ""
    return np.load("out.npy")


def blurred(sigma):
    return ndimage.gaussian_filter(IMAGE.astype(float), sigma, mode="mirror")


@pytest.mark.parametrize(
    "words", [[], ["--tuning", "variant=gpu,group=256"], ["--host-memory", "20K"]], ids=str
)
@pytest.mark.parametrize("limit", [96, 64])
def test_groups_shrink_without_a_warning(limit, words):
    result = quiet_result("gaussian sigma=2", *words, env=small_gpu(kernel_group=limit))
    assert_rounded(result, blurred(2))


def test_the_kernels_of_one_stage_may_differ_in_their_limits():
    pipeline, env = "nlm3d search=1 h=0.3", small_gpu(kernel_group=128, heavy_kernel="finish")
    assert_rounded(quiet_result(pipeline, env=env), apply(IMAGE, pipeline))


def test_a_pass_that_starts_after_an_output_has_streamed():
    """The two outputs differ in size and so have a pass each, and the run cannot start again."""
    words = ["-o", "first=first.npy", "--host-memory", "20K"]
    pipeline = "crop y=9 ! @first ; @in ! gaussian sigma=2"
    assert_rounded(quiet_result(pipeline, *words, env=small_gpu(kernel_group=64)), blurred(2))
    np.testing.assert_array_equal(np.load("first.npy"), IMAGE[9:])


def test_a_plugin_that_leaves_the_groups_to_the_core():
    words = "faulty fault=none", "--plugin-path", SUPPORT / "plugins"
    expected = ndimage.correlate1d(IMAGE.astype(float), [1, 0, 1, 0, 1], mode="mirror") / 3
    assert_rounded(quiet_result(*words, env=small_gpu(kernel_group=32)), expected)


def test_local_memory_that_the_compiler_adds():
    pipeline = "bilateral sigma=3 range=0.3"
    result = quiet_result(pipeline, env=small_gpu(local_overhead=12000))
    assert_rounded(result, apply(IMAGE, pipeline))


def test_nvidias_launches_stay_as_they_are():
    """A fitted launch would need another program, which this mock does not build."""
    words = "faulty fault=none", "--plugin-path", SUPPORT / "plugins"
    env = small_gpu(nvidia=1, kernel_group=32, fails_to_build="reqd_work_group_size(32,")
    assert quiet_result(*words, env=env | {"CLFILTER_CACHE": ""}).shape == IMAGE.shape


@pytest.mark.long
@pytest.mark.sample(2)
@pytest.mark.parametrize("limit", [128, 64])
@pytest.mark.parametrize("name, number", examples())
def test_every_filter_passes(name, number, limit):
    words = ["--small", name, "--example", number]
    assert "1 passed, 0 failed" in call(CHECK, *words, env=small_gpu(kernel_group=limit)).stdout
