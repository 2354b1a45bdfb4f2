"""Grey morphology, compared exactly with SciPy."""

from pathlib import Path

import numpy as np
import pytest
from harness import BORDERS, VARIANTS, apply, disguise, noise, refusal
from numpy.testing import assert_array_equal
from scipy import ndimage

SCIPY = {
    "erode": ndimage.grey_erosion,
    "dilate": ndimage.grey_dilation,
    "open": ndimage.grey_opening,
    "close": ndimage.grey_closing,
    "tophat": ndimage.white_tophat,
    "blackhat": ndimage.black_tophat,
}
TYPES = ["u1", "u2", "i2", "f2", "f4"]
each_variant = pytest.mark.parametrize("variant", VARIANTS)


def ball(*radii):
    """Returns a ball with whole radii, in NumPy's order of axes and by exact arithmetic."""
    scale = np.prod([max(radius, 1) for radius in radii]) ** 2
    offsets = np.ogrid[tuple(slice(-radius, radius + 1) for radius in radii)]
    return (
        sum(d**2 * (scale // max(r, 1) ** 2) for d, r in zip(offsets, radii, strict=True)) <= scale
    )


def box(*radii):
    return np.ones([2 * radius + 1 for radius in radii], bool)


def expected(name, image, footprint, border="mirror", value=0):
    """Returns SciPy's result for each channel. It is computed in doubles, and then saturated."""
    footprint = footprint.reshape(footprint.shape + (1,) * (image.ndim - footprint.ndim))
    exact = SCIPY[name](image.astype(float), footprint=footprint, mode=border, cval=value)
    if image.dtype.kind != "f":
        exact = exact.clip(np.iinfo(image.dtype).min, np.iinfo(image.dtype).max)
    return exact.astype(image.dtype)


def check(name, image, args, footprint, *words, border="mirror", value=0, **options):
    pipeline = f"{name} {args} border={border} value={value}"
    result = apply(image, pipeline, *words, **options)
    assert_array_equal(
        result, expected(name, image, footprint, border, value), pipeline, strict=True
    )


def signed_noise(shape, dtype, seed=0):
    image = noise(shape, dtype, seed)
    return (image - 0.5) * 100 if image.dtype.kind == "f" else image


@each_variant
@pytest.mark.sample(2, per="variant")
@pytest.mark.parametrize("seed", range(60))
def test_random_cases(seed, variant):
    random = np.random.default_rng(seed)
    rank = random.choice([2, 3])
    extents = [random.choice([1, 2, 7, 19])] * (rank - 2)
    extents += [random.choice([1, 3, 40, 75]), random.choice([1, 5, 64, 131, 600])]
    image = signed_noise((*extents, random.choice([1, 1, 2, 3, 5])), TYPES[seed % 5], seed)
    kind = random.choice(["box", "ball", "image"])
    most = [[12, 12], [2, 3, 3]][rank - 2] if kind != "box" else [[30, 30], [10, 4, 12]][rank - 2]
    radii = [int(random.integers(radius + 1)) for radius in most]
    # SciPy's `reflect` goes wrong if a footprint that is not a box is far larger than the image.
    border = random.choice(BORDERS)
    if kind != "box" and border == "reflect":
        radii = np.minimum(radii, extents).tolist()
    args, sides = f"radius={','.join(map(str, radii[::-1]))} shape={kind}", {}
    footprint = box(*radii) if kind == "box" else ball(*radii)
    if kind == "image":
        footprint = random.random(np.add(radii, 1)) < random.choice([0.2, 0.9, 1])
        footprint.flat[random.integers(footprint.size)] = True
        args, sides = "footprint=@f", {"f": footprint.astype("u1")}
    words = ["--tuning", f"variant={variant}", "--axes", "zyxc"[3 - rank :]]
    words += ["--axes", "f=" + "zyx"[3 - rank :]] if sides else []
    words += ["--tile", "24"] if random.random() < 0.4 else []
    name = random.choice(list(SCIPY))
    check(name, image, args, footprint, *words, border=border, value=77, **sides)


@each_variant
@pytest.mark.sample(1)
def test_every_filter_and_border_with_an_even_and_lopsided_footprint(variant):
    image = noise((37, 150), "u2")
    footprint = np.array([[1, 1, 1, 0], [0, 0, 1, 0], [0, 0, 0, 0], [1, 0, 0, 1]], bool)
    args, words = "footprint=1,1,1,0/0,0,1,0/0,0,0,0/1,0,0,1", ("--tuning", f"variant={variant}")
    for name, border in zip(SCIPY, BORDERS + ["constant"], strict=True):
        check(name, image, args, footprint, *words, border=border, value=30000)


@each_variant
@pytest.mark.sample(1, per="variant")
@pytest.mark.parametrize("x, y", [(25, 25), (3, 70), (150, 2)])
def test_large_balls(x, y, variant):
    # The ball of radius 25 has pixels exactly on its surface, and the others take several patches.
    image, words = noise((90, 170), "u2"), ("--tuning", f"variant={variant}")
    check("erode", image, f"radius={x},{y} shape=ball", ball(y, x), *words)


@pytest.mark.sample(2)
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("dtype, channels", [("u1", 1), ("i2", 3), ("f2", 1), ("f4", 2)])
def test_small_footprints_on_long_rows(dtype, channels, border):
    # A CPU has a kernel of its own for these. The second footprint can lie wholly in the border.
    stack, options = signed_noise((3, 5, 1101, channels), dtype), {"border": border, "value": 40}
    words = ("--axes", "zyxc")
    check("tophat", stack, "radius=1 shape=ball", ball(1, 1, 1), *words, "--tile", "700", **options)
    footprint = np.array([[[1, 1, 1], [1, 1, 1], [0, 1, 0], [0, 0, 0], [0, 0, 0], [0, 0, 0]]], bool)
    args = "footprint=1,1,1/1,1,1/0,1,0/0,0,0/0,0,0/0,0,0"
    check("dilate", stack, args, footprint, *words, **options)


@each_variant
@pytest.mark.sample(1, per="variant")
@pytest.mark.parametrize("dtype, channels", [("u1", 1), ("u1", 3), ("i2", 1), ("f4", 2)])
@pytest.mark.parametrize("x, y", [(8, 8), (12, 9), (25, 25), (100, 50), (900, 20)])
def test_long_boxes(x, y, dtype, channels, variant):
    # On noise nearly every long window would have the same result, so this image drifts.
    steps = np.random.default_rng(1).normal(size=(130, 1500, channels))
    walk = steps.cumsum(0).cumsum(1)
    image = ((walk - walk.min()) / np.ptp(walk) * 255).astype(dtype)
    words = ("--tuning", f"variant={variant}", "--axes", "yxc")
    check("dilate", image, f"radius={x},{y}", box(y, x), *words)


@each_variant
@pytest.mark.sample(1)
@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_nan_spreads_and_infinity_is_a_value(dtype, variant):
    image = signed_noise((20, 70), dtype)
    image[3, 5], image[9, 40], image[15, 20], image[15, 60] = np.nan, -np.nan, np.inf, -np.inf
    spread = ndimage.binary_dilation(np.isnan(image), ball(2, 2))
    for name in ["erode", "dilate"]:
        exact = expected(name, np.where(np.isnan(image), 0, image), ball(2, 2))
        result = apply(image, f"{name} radius=2 shape=ball", "--tuning", f"variant={variant}")
        assert_array_equal(result, np.where(spread, np.nan, exact))


@pytest.mark.parametrize("border", BORDERS)
def test_a_radius_far_beyond_the_image(border):
    image = noise((4, 6), "u2") | 1
    result = apply(image, f"erode radius=1e9 shape=ball border={border}")
    assert (result == (0 if border == "constant" else image.min())).all()
    check("dilate", image, "radius=7,2 shape=ball", ball(2, 7), border=border, value=60000)


def test_a_difference_that_does_not_fit_saturates():
    image = np.array([[-30000, -30000, 30000, -30000, -29000, -30000]], "i2")
    assert_array_equal(apply(image, "tophat radius=1,0"), [[0, 0, 32767, 0, 1000, 0]])


@each_variant
@pytest.mark.sample(1)
@pytest.mark.parametrize("dtype", ["u4", "i4"])
def test_32_bit_integers_are_selected_exactly(dtype, variant):
    image, words = noise((30, 70), dtype), ("--tuning", f"variant={variant}")
    check("close", image, "radius=2", box(2, 2), *words, border="constant", value=2**30 + 1)
    check("dilate", image, "radius=3 shape=ball", ball(3, 3), *words)


def test_a_users_own_erode_does_not_change_the_compound_filters():
    Path("mine").mkdir()
    Path("mine/erode.pipeline").write_text("# clfilter pipeline: Gives 0\nconvert scale=0\n")
    image = noise((20, 30), "u2")
    assert not apply(image, "erode", "--plugin-path", "mine").any()
    check("tophat", image, "radius=2 shape=ball", ball(2, 2), "--plugin-path", "mine")


def test_a_streamed_stack():
    stack = noise((40, 60, 70), "u2")
    words = ("--host-memory", "128K", "--memory", "256K")
    check("tophat", stack, "radius=5,5,2 shape=ball", ball(2, 5, 5), *words)


def test_physical_and_fractional_radii():
    stack = noise((9, 20, 30), "u2")
    words = ("--spacing", "0.1,0.1,0.3")
    check("open", stack, "radius=0.6 shape=ball physical=true", ball(2, 6, 6), *words)
    check("erode", stack, "radius=1.5,1.5,0.9 shape=ball", box(0, 1, 1))


@pytest.mark.sample(1)
@pytest.mark.unsanitized
@pytest.mark.parametrize("traits", [{"lanes": 4}, {"small_gpu": 64}], ids=str)
@pytest.mark.parametrize("shape", ["box", "ball"])
def test_a_small_device(shape, traits):
    image, footprint = noise((90, 300, 3), "u1"), {"box": box, "ball": ball}[shape](9, 20)
    check("erode", image, f"radius=20,9 shape={shape}", footprint, env=disguise(**traits))


@pytest.mark.parametrize(
    "args, message",
    [
        ("", "either radius or footprint"),
        ("radius=1 footprint=1,1", "either radius or footprint"),
        ("footprint=1,1 shape=ball", "go with radius"),
        ("footprint=0,0/0,0", "empty"),
    ],
)
def test_bad_arguments(args, message):
    assert message in refusal(noise((5, 5)), f"tophat {args}", status=2)


def test_what_the_image_does_not_allow():
    assert "--spacing" in refusal(noise((5, 5)), "erode radius=1 physical=true")
    assert "empty" in refusal(np.zeros((3, 3), "u2"), "erode footprint=@in", status=2)
    assert "limit" in refusal(noise((400, 400, 6), "u1"), "erode radius=900 shape=ball", status=2)


@each_variant
@pytest.mark.sample(1)
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_bytes_in_aligned_rows_under_the_smallest_box(channels, variant):
    image, words = noise((75, 560, channels), "u1"), ("--tuning", f"variant={variant}")
    for name, border in ("erode", "mirror"), ("dilate", "reflect"), ("close", "nearest"):
        check(name, image, "radius=1", box(1, 1), *words, border=border)
