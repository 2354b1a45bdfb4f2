"""Tiling: tiled runs keep to their memory budget, and equal whole runs and SciPy or NumPy."""

import re

import numpy as np
import pytest
from harness import BORDERS, SUPPORT, apply, assert_rounded, disguise, noise, refusal, run
from scipy import ndimage

SHOWCASE = ["--plugin-path", SUPPORT / "plugins"]


def explain(pipeline, *words, env=None):
    """Returns the number of tiles and the bytes of device memory in the plan for in.npy."""
    text = run("-i", "in.npy", "--explain", *words, pipeline, env=env).stdout
    tiles = sum(map(int, re.findall(r"(\d+) tiles? of", text)))
    return tiles, int(re.search(r"device memory: (\d+)", text)[1])


def random_stage(random, image):
    """Returns the text of a random stage, and its exact result on a zyx array."""
    border = random.choice(BORDERS + ["wrap", "wrap"])
    edge, mode = f"border={border} value=0.5", {"mode": border, "cval": 0.5}
    reach = random.integers(0, 5, 3) * (np.array(image.shape) > 1)
    kind = random.integers(4)
    if kind == 0:
        sigma = ",".join(map(str, reach[::-1] / 2))
        return f"gaussian sigma={sigma} {edge}", ndimage.gaussian_filter(image, reach / 2, **mode)
    if kind == 1:
        radius = ",".join(map(str, 2 * reach[::-1]))
        return f"box radius={radius} {edge}", ndimage.uniform_filter(image, 4 * reach + 1, **mode)
    if kind == 2:
        kernel = random.integers(1, 9, np.minimum(reach, 3) + 1)
        text = "//".join("/".join(",".join(map(str, row)) for row in plane) for plane in kernel)
        exact = ndimage.convolve(image, kernel / kernel.sum(), **mode)
        return f"convolve kernel={text} normalize=true {edge}", exact
    z, y, x = (random.integers((length + 2) // 3) for length in image.shape)
    width = random.integers(1, image.shape[2] - x + 1)
    return f"crop x={x} y={y} z={z} width={width}", image[z:, y:, x : x + width]


@pytest.mark.sample(8)
@pytest.mark.parametrize("seed", range(40))
def test_a_random_chain_is_right_and_the_same_in_tiles(seed):
    random = np.random.default_rng(seed)
    image = noise((random.choice([1, 23]), random.integers(9, 60), random.integers(9, 90)))
    exact, stages = image.astype(float), []
    for _ in range(random.integers(1, 5)):
        stage, exact = random_stage(random, exact)
        stages.append(stage)
    pipeline = " ! ".join(stages)
    whole = apply(image, pipeline, "--axes", "zyx")
    assert_rounded(whole, exact)
    env = disguise(own_memory=1) if seed % 2 else None
    tiled = apply(image, pipeline, "--axes", "zyx", "--tile", random.integers(5, 30), env=env)
    np.testing.assert_array_equal(tiled, whole, pipeline)


@pytest.mark.parametrize("border", BORDERS)
def test_a_volume_fits_a_budget_of_half_its_size(border):
    volume, pipeline = noise((128, 128, 128)), f"gaussian sigma=2 border={border}"
    whole = apply(volume, pipeline)
    np.testing.assert_array_equal(apply(volume, pipeline, "--memory", "4M"), whole)
    tiles, memory = explain(pipeline, "--memory", "4M")
    assert tiles > 1 and memory <= 4 << 20


def test_an_impossible_budget_names_the_bytes_that_would_do():
    image, pipeline = noise((200, 200)), "gaussian sigma=5"
    needed = int(re.search(r"at least (\d+) bytes", refusal(image, pipeline, "--memory", "1K"))[1])
    refusal(image, pipeline, "--memory", needed - 1)
    np.testing.assert_array_equal(
        apply(image, pipeline, "--memory", needed), apply(image, pipeline)
    )


def test_tiles_stay_under_the_largest_allocation():
    image, env = noise((300, 300)), disguise(largest_allocation=50_000)
    pipeline = "gaussian sigma=2 border=wrap"
    np.testing.assert_array_equal(apply(image, pipeline, env=env), apply(image, pipeline))
    assert explain(pipeline, env=env)[0] >= 8


TILINGS = pytest.mark.parametrize("tiling", [[], ["--tile", "7"], ["--memory", "24K"]], ids=str)
MEMORIES = pytest.mark.parametrize("env", [{}, disguise(own_memory=1)], ids=["shared", "own"])


def blur(image):
    return ndimage.uniform_filter(image.astype(float), 3, mode="wrap")


def blocks(image):
    return image[::4, ::4].repeat(4, 0).repeat(4, 1)[: image.shape[0], : image.shape[1]]


@TILINGS
@MEMORIES
@pytest.mark.parametrize(
    "pipeline, exact",
    [
        ("BLUR ! level ! BLUR", lambda a: blur(blur(a) / blur(a).max())),
        ("level", lambda a: a / a.max()),
        ("BLUR ! halve ! BLUR ! halve", lambda a: blur(blur(a)[1::2, 1::2])[1::2, 1::2]),
        ("crop x=1 ! blocks ! BLUR", lambda a: blur(blocks(a[:, 1:]))),
        ("undeclared ! BLUR", lambda a: blur(blocks(a))),
    ],
    ids=["statistic", "statistic of the input", "scale", "alignment", "nothing declared"],
)
def test_what_a_plugin_declares_is_honoured(pipeline, exact, tiling, env):
    image, pipeline = noise((43, 51)), pipeline.replace("BLUR", "box radius=1 border=wrap")
    assert_rounded(apply(image, pipeline, *SHOWCASE, *tiling, env=env), exact(image))


@TILINGS
@MEMORIES
def test_branches_with_several_inputs_and_outputs(tiling, env):
    a, b = noise((43, 51)), noise((43, 51), seed=1)
    pipeline = """@b ! box radius=1 border=wrap ! @soft ;
        @in ! butterfly b=@soft ! @sum @difference ; @sum ! halve"""
    outputs = ["-o", "difference=d.npy", "-o", "soft=s.npy", "-o", "in=same.npy"]
    result = apply(a, pipeline, *SHOWCASE, *tiling, *outputs, b=b, env=env)
    assert_rounded(result, (a + blur(b))[1::2, 1::2])
    assert_rounded(np.load("d.npy"), a - blur(b))
    assert_rounded(np.load("s.npy"), blur(b))
    np.testing.assert_array_equal(np.load("same.npy"), a)


def test_a_port_refuses_a_type_that_it_does_not_take():
    assert "convert type=f32" in refusal(noise((4, 4), "u1"), "butterfly b=@in", *SHOWCASE)


def test_a_large_transfer_arrives_whole():
    image = noise((3001, 2999, 3), np.uint8)
    result = apply(image, "crop x=1", env=disguise(own_memory=1))
    np.testing.assert_array_equal(result, image[:, 1:])
