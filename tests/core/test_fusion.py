"""Fusion: which pointwise stages are fused into their producers, and that no result changes."""

import numpy as np
import pytest
from harness import CHECK, SUPPORT, VARIANTS, apply, call, noise, run
from numpy.testing import assert_array_equal

TEST_PLUGINS = "--plugin-path", SUPPORT / "plugins"
DEVELOP = "develop black=64 white=4095 balance=2,1,1.5 matrix=1.6,-.5,-.1/-.2,1.5,-.3/0,-.5,1.5"


def explained(image, pipeline, *words):
    """Returns the plan's number of kernels, and the names of the stages that are fused."""
    np.save("in.npy", image)
    lines = [
        line.split()
        for line in run("-i", "in.npy", "--explain", *words, pipeline).stdout.splitlines()
    ]
    return sum(line[0] == "kernel" for line in lines), [
        line[1] for line in lines if line[0] == "fused:"
    ]


def assert_as_unfused(image, pipeline, *words, **sides):
    """Asserts that fusion changes no bit of the result, and returns the result."""
    fused = apply(image, pipeline, *words, **sides)
    assert_array_equal(fused, apply(image, pipeline, "--unfused", *words, **sides))
    return fused


@pytest.mark.parametrize(
    "dtype, pipeline, kernels, fused",
    [
        ("u2", "demosaic ! convert type=u8 scale=0.0625", 1, ["convert"]),
        ("u2", f"demosaic ! {DEVELOP} ! tonemap", 1, ["develop", "tonemap"]),
        ("u2", f"demosaic ! box radius=1 ! {DEVELOP} ! tonemap", 3, ["tonemap"]),
        (
            "f4",
            "gaussian sigma=2 ! convert scale=2 ! relu ! tonemap",
            1,
            ["convert", "relu", "tonemap"],
        ),
        ("f4", "gaussian sigma=3 ! @soft ; @in ! expr f=2*a-b b=@soft", 1, ["expr"]),
        ("u1", "median radius=1 ! convert type=f32", 1, ["convert"]),
        ("u1", "relu ! crop x=3 ! relu", 2, ["relu"]),
        ("f4", "gaussian sigma=2 ! @soft ! relu ! expr f=a+b b=@soft", 2, ["expr"]),
        ("f4", " ! ".join(["relu"] * 20), 2, ["relu"] * 18),
    ],
)
def test_what_is_fused(dtype, pipeline, kernels, fused):
    image = noise((64, 64), dtype)
    assert explained(image, pipeline) == (kernels, fused)
    assert explained(image, pipeline, "--unfused") == (kernels + len(fused), [])


def test_a_labelled_output_is_still_written():
    image = noise((9, 40)) - 0.5
    result = apply(image, "convert scale=2 ! @doubled ! relu", "-o", "doubled=doubled.npy")
    assert_array_equal(np.load("doubled.npy"), 2 * image)
    assert_array_equal(result, np.maximum(2 * image, 0))


def test_each_stage_rounds_as_memory_would():
    halves = np.arange(1 << 16, dtype="u2").view("f2").astype("f4")
    with np.errstate(all="ignore"):
        image = np.stack([halves, halves * np.float32(1 + 2**-11), halves * np.float32(0.7)])
        assert_array_equal(apply(image, "convert type=f16 ! convert type=f32"), image.astype("f2"))
        for name, dtype in [("u8", "u1"), ("i16", "i2")]:
            limits = np.iinfo(dtype)
            expected = np.nan_to_num(image).round().clip(limits.min, limits.max)
            assert_array_equal(apply(image, f"convert type={name} ! convert type=f32"), expected)


def test_two_stages_do_not_become_one_multiply_add():
    image = noise((50, 70))
    result = apply(image, "expr f=a*0.7 ! expr f=a-0.3")
    assert_array_equal(result, image * np.float32(0.7) - np.float32(0.3))


@pytest.mark.sample(1, per="variant")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("method", ["mhc", "menon"])
def test_a_camera_frame(method, variant):
    pipeline = f"demosaic pattern=grbg method={method} white=4095 ! {DEVELOP} ! tonemap"
    assert_as_unfused(noise((37, 75), "u2") >> 4, pipeline, "--tuning", f"variant={variant}")


def test_other_inputs_follow_tiles_and_wrapped_borders():
    image, mask = noise((40, 90, 3)), noise((40, 90), seed=1)
    pipeline = "box radius=2 ! expr f=a*b+c+x*y b=@m c=@in ! box radius=3 border=wrap"
    whole = assert_as_unfused(image, pipeline, m=mask)
    assert_array_equal(apply(image, pipeline, "--tile", 17, m=mask), whole)


def test_a_pass_along_z_knows_its_positions():
    pipeline = "gaussian sigma=0,0,1 ! expr f=0*a+x+100*y+10000*z"
    z, y, x = np.indices((9, 7, 40))
    assert_array_equal(apply(noise(x.shape), pipeline, "--tile", 8), x + 100 * y + 10000 * z)


def test_third_party_filters_fuse_with_built_in_ones_and_each_other():
    volume = noise((5, 6, 7))
    z, y, x = np.indices(volume.shape, "f4")
    pipeline = "twice ! scale ROWS=3 ! expr f=a+x+8*y+64*z"
    assert explained(volume, pipeline, *TEST_PLUGINS) == (1, ["scale", "expr"])
    assert_array_equal(apply(volume, pipeline, *TEST_PLUGINS), 2 * volume + 3 + x + 8 * y + 64 * z)
    np.save("in.npy", volume)
    words = "-i", "in.npy", "-o", "out.npy", *TEST_PLUGINS, "--tuning", "variant=gpu"
    assert run(*words, "gaussian sigma=1,1 ! scale").stderr == ""


def test_a_filter_that_builds_its_output_in_two_launches_is_not_fused():
    image = noise((6, 7), "u1") // 3
    assert_array_equal(
        apply(image, "thrice ! convert type=f32 scale=0.5", *TEST_PLUGINS), 1.5 * image
    )


def test_sources_that_clash_run_unfused():
    np.save("in.npy", image := noise((6, 7)))
    done = run("-i", "in.npy", "-o", "out.npy", *TEST_PLUGINS, "twice ! clash")
    assert "twice runs without fusion" in done.stderr and "has_work" in done.stderr
    assert_array_equal(np.load("out.npy"), -2 * image)


def test_the_check_finds_a_kernel_that_cannot_be_fused():
    assert "CLF_STORES_BITS" in call(CHECK, *TEST_PLUGINS, "rereads", status=1).stdout
