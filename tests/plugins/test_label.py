"""Compares `label` with scipy.ndimage.label, number for number, whole and in tiles."""

import re

import numpy as np
import pytest
from harness import VARIANTS, apply, disguise, refusal, run
from numpy.testing import assert_array_equal
from scipy import ndimage

# By rank and connectivity, noise of this density is about to form one large component.
THRESHOLDS = {2: [0.59, 0.41, 0.41], 3: [0.31, 0.14, 0.1]}


def expected(mask, connectivity):
    return ndimage.label(mask, ndimage.generate_binary_structure(mask.ndim, connectivity))


def critical_noise(shape, connectivity, seed=0):
    density = THRESHOLDS[len(shape)][connectivity - 1]
    return (np.random.default_rng(seed).random(shape) < density).astype(np.uint8)


def spiral(side):
    """Returns one line that winds from the edge of a square to its centre."""
    y, x = np.ogrid[:side, :side]
    ring = np.minimum(np.minimum(y, x), side - 1 - np.maximum(y, x))
    return ((ring % 2 == 0) ^ ((y == x + 1) & (y < side // 2))).astype(np.uint8)


def comb(shape):
    """Returns teeth that meet only in the last row."""
    mask = np.zeros(shape, np.uint8)
    mask[..., ::2] = mask[..., -1, :] = 1
    return mask


def label(image, connectivity, *words, axes=None, env=None):
    """Returns the labels, and what clfilter-run has printed."""
    np.save("in.npy", image)
    files = ("-i", "in.npy", "-o", "out.npy", "--axes", axes or "zyx"[-image.ndim :])
    done = run(*files, *words, f"label connectivity={connectivity}", env=env)
    return np.load("out.npy"), done.stdout + done.stderr


def check(mask, connectivity, *words, env=None):
    labels, said = label(mask, connectivity, *words, env=env)
    right, count = expected(mask, connectivity)
    assert labels.dtype == np.uint32
    assert_array_equal(labels, right)
    assert set(re.findall(r"label: found (\d+) component", said)) == {str(count)}
    return said


def tile_counts(mask, *words):
    return [int(n) for n in re.findall(r"(\d+) tiles? of", label(mask, 1, "--explain", *words)[1])]


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("connectivity", [1, 2, 3])
@pytest.mark.parametrize("shape", [(131, 263), (37, 45, 101)])
def test_noise_whole_and_in_tiles(shape, connectivity, variant):
    mask = critical_noise(shape, connectivity)
    check(mask, connectivity, "--tuning", f"variant={variant}")
    check(mask, connectivity, "--tuning", f"variant={variant}", "--tile", 16)
    assert tile_counts(mask, "--tile", 16)[-1] > 8


@pytest.mark.sample(3, per="variant")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("seed", range(60))
def test_random_shapes_and_densities(seed, variant):
    random = np.random.default_rng(seed)
    sides = [1, 2, 3, 5, 17, 31, 32, 33, 64, 65, 97]
    shape = random.choice(sides, 3) if seed % 3 else random.choice([*sides, 700, 9001], 2)
    if np.prod(shape) > 10**7:
        shape[0] = 40
    smooth = ndimage.gaussian_filter(random.random(shape), random.choice([0, 0, 0.7, 2]))
    mask = (smooth <= np.quantile(smooth, random.uniform(0.05, 0.9))).astype(np.uint8)
    for words in [(), ("--tile", random.choice([8, 40, 100]))]:
        check(mask, random.integers(1, 4), "--tuning", f"variant={variant}", *words)


PATTERNS = {
    "empty": np.zeros((9, 20, 70), np.uint8),
    "full": np.ones((9, 20, 300), np.uint8),
    "one pixel": np.ones((1, 1), np.uint8),
    "a row of many chunks": np.ones((1, 20000), np.uint8),
    "a column": np.ones((70000, 1), np.uint8),
    "chessboard": (np.indices((11, 30, 67)).sum(0) % 2).astype(np.uint8),
    "diagonals": (np.indices((20, 40, 70)).T @ [1, 3, 9] % 13 == 0).T.astype(np.uint8),
    "spiral": spiral(301),
    "comb": comb((3, 200, 301)),
}


@pytest.mark.sample(3, per="variant")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("connectivity", [1, 2, 3])
@pytest.mark.parametrize("name", PATTERNS)
def test_patterns(name, connectivity, variant):
    for words in [(), ("--tile", 32)]:
        check(PATTERNS[name], connectivity, "--tuning", f"variant={variant}", *words)


@pytest.mark.parametrize("variant", VARIANTS)
def test_walks_that_give_up_are_finished_in_further_rounds(variant):
    words = ("--tuning", f"variant={variant},steps=4")
    mask = critical_noise((60, 100, 200), 1)
    assert check(mask, 1, *words, "--profile").count("merge_runs") > 1
    check(mask, 1, *words, "--tile", 64)
    check(spiral(1001), 1, *words)
    check(comb((400, 400)), 1, *words)


@pytest.mark.sample(2)
@pytest.mark.parametrize("dtype", ["u2", "i2", "u4", "i4", "f2", "f4"])
def test_all_that_is_not_zero_is_foreground(dtype):
    if dtype[0] == "f":
        values = [np.nan, np.inf, -np.inf, -1, np.finfo(dtype).smallest_subnormal, -0.0]
    else:
        values = [np.iinfo(dtype).min, np.iinfo(dtype).max, 1, 256, np.iinfo(dtype).max // 2 + 1]
    mask = critical_noise((50, 100), 1)
    image = np.where(mask, np.random.default_rng(1).choice(np.array(values, dtype), mask.shape), 0)
    for words in [(), ("--tile", 16)]:
        assert_array_equal(label(image.astype(dtype), 1, *words)[0], expected(image != 0, 1)[0])


@pytest.mark.sample(1)
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("channels", [3, 18])
def test_each_channel_is_labelled_by_itself(channels, variant):
    masks = [critical_noise((13, 21, 75), 2, seed) for seed in range(channels)]
    right, counts = zip(*(expected(mask, 2) for mask in masks), strict=True)
    for words in [(), ("--tile", 8)]:
        words += ("--tuning", f"variant={variant}")
        labels, said = label(np.stack(masks, -1), 2, *words, axes="zyxc")
        assert_array_equal(labels, np.stack(right, -1))
        listed = ", ".join(re.findall(r"found (.*) components in channels", said))
        assert listed == ", ".join(map(str, counts))


def test_an_image_that_fits_is_labelled_once():
    said = check(critical_noise((40, 64, 64), 1), 1, "--profile")
    assert "merge_runs" in said
    assert "label_faces" not in said and "label_join" not in said


@pytest.mark.parametrize("budget", ["--memory", "--host-memory"])
def test_a_volume_that_is_larger_than_the_budget(budget):
    mask = critical_noise((150, 130, 200), 2)
    check(mask, 2, budget, "3M" if budget == "--memory" else "12M")
    assert tile_counts(mask, budget, "3M")[-1] > 8


@pytest.mark.skipif("cpu" not in VARIANTS, reason="for PoCL")
def test_two_devices():
    two = {"POCL_DEVICES": "pthread pthread", "POCL_MAX_PTHREAD_COUNT": 2}
    said = check(critical_noise((50, 60, 130), 3), 3, "--device", "all", "--tile", 16, env=two)
    assert len(re.findall(r"took \d+ of", said)) == 2


@pytest.mark.sample(0)
def test_a_device_with_small_work_groups():
    for words in [(), ("--tile", 16)]:
        words += ("--tuning", "variant=gpu")
        check(critical_noise((20, 50, 130), 1), 1, *words, env=disguise(small_gpu=64))


@pytest.mark.parametrize("words", [(), ("--tile", 16)])
def test_between_other_stages(words):
    mask = critical_noise((90, 150), 1)
    right = expected(ndimage.median_filter(mask, 3, mode="mirror"), 1)[0]
    result = apply(mask, "median radius=1 ! label ! crop x=37 y=21 width=90 height=50", *words)
    assert_array_equal(result, right[21:71, 37:127])


def test_refusals():
    mask = critical_noise((20, 20), 1)
    assert "connectivity" in refusal(mask, "label connectivity=4", status=2)
    assert "leave that out" in refusal(mask, "label_numbers table=@in", status=2)
    assert "label_faces" in refusal(mask.astype("u4"), "label_join size=20,20,1")
    junk = np.full_like(apply(mask, "label_faces"), 2**31)
    assert "label_faces" in refusal(junk, "label_join size=20,20,1")
