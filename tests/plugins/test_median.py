"""The `median` filter in each of its variants, compared with SciPy and NumPy."""

import numpy as np
import pytest
from harness import (
    BORDERS,
    PADDING,
    VARIANTS,
    apply,
    data_files,
    disguise,
    noise,
    read_png,
    refusal,
)
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal
from scipy import ndimage

# These variants can take large windows.
WIDE = ["planes"] + [f"{variant}_ranks" for variant in VARIANTS]
ON_CPU = "cpu" in VARIANTS


def forced(variant):
    return "--tuning", f"variant={variant}"


def scipy_median(image, radii, **border):
    """Returns SciPy's median. `radii` go slowest axis first."""
    window = [2 * radius + 1 for radius in radii] + [1] * (image.ndim - len(radii))
    wide = image.astype("f4") if image.dtype == "f2" else image
    return ndimage.median_filter(wide, window, **{"mode": "mirror"} | border).astype(image.dtype)


def sorted_median(image, radii, border="mirror"):
    """Returns the median by NumPy's sort. Unlike SciPy, it puts NaN last and takes any window."""
    padded = np.pad(image, [(radius, radius) for radius in radii], PADDING.get(border, border))
    windows = sliding_window_view(padded, [2 * radius + 1 for radius in radii])
    ordered = np.sort(windows.reshape(*image.shape, -1))
    return ordered[..., ordered.shape[-1] // 2]


@pytest.mark.sample(1, per="variant")
@pytest.mark.parametrize("variant", VARIANTS + WIDE)
@pytest.mark.parametrize("dtype, shape", [("u1", (41, 701, 3)), ("f4", (70, 531))])
def test_small_windows_equal_scipy(dtype, shape, variant):
    image = noise(shape, dtype) - (0.5 if dtype == "f4" else 0)
    radius = 1 if dtype == "u1" else 2
    for border in BORDERS:
        result = apply(image, f"median radius={radius} border={border} value=9", *forced(variant))
        assert_array_equal(result, scipy_median(image, [radius] * 2, mode=border, cval=9))


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    "dtype, shape, radii",
    [
        ("f4", (53, 776), (2, 2)),
        ("f4", (45, 520), (1, 3)),
        ("f4", (40, 260, 3), (2, 2)),
        ("u1", (40, 528, 2), (3, 3)),
        ("u2", (40, 270, 4), (2, 2)),
        ("u1", (40, 784), (2, 0)),
        ("i2", (12, 40, 528), (1, 1, 1)),
    ],
)
def test_aligned_rows_that_span_several_gpu_tiles(dtype, shape, radii):
    image = noise(shape, dtype) - (0.5 if dtype == "f4" else 0)
    for border in ["wrap", "constant"]:
        text = f"median radius={','.join(map(str, radii[::-1]))} border={border} value=9"
        expected = scipy_median(image, radii, mode=border, cval=9)
        assert_array_equal(apply(image, text, *forced("gpu")), expected)


@pytest.mark.sample(2)
@pytest.mark.parametrize(
    "dtype, shape, radii",
    [
        ("u1", (50, 600), (7, 7)),
        ("f4", (50, 90), (4, 4)),
        ("u1", (140, 530, 2), (9, 12)),
        ("u1", (101, 110), (50, 50)),
        ("i2", (150, 140), (3, 20)),
        ("f4", (101, 140), (50, 50)),
        ("u2", (20, 700), (0, 300)),
        ("u2", (9, 30, 40), (2, 6, 6)),
        ("u1", (16, 20, 40), (7, 7, 7)),
        ("f2", (16, 20, 40), (7, 7, 7)),
    ],
)
def test_any_window_equals_scipy(dtype, shape, radii):
    image = noise(shape, dtype)
    result = apply(image, "median radius=" + ",".join(map(str, radii[::-1])))
    assert_array_equal(result, scipy_median(image, radii))


@pytest.mark.sample(1)
@pytest.mark.parametrize(
    "dtype, shape, radii",
    [("f2", (70, 90), (21, 19)), ("i2", (9, 14, 20), (3, 2, 4)), ("u1", (5, 300, 2), (0, 70))],
)
def test_bit_planes_take_any_shape_of_window(dtype, shape, radii):
    image = noise(shape, dtype)
    result = apply(image, "median radius=" + ",".join(map(str, radii[::-1])), *forced("planes"))
    assert_array_equal(result, scipy_median(image, radii))


@pytest.mark.sample(1)
@pytest.mark.parametrize("variant", WIDE + ["histogram"] * ON_CPU)
@pytest.mark.parametrize("path", data_files("photos/kodim23.png"))
def test_a_photo_with_flat_areas(path, variant):
    photo = read_png(path)[100:300, :540, 1].copy()
    photo[50:120, 100:300], photo[130:, 400:] = 255, 0
    result = apply(photo, "median radius=11", *forced(variant))
    assert_array_equal(result, scipy_median(photo, (11, 11)))


@pytest.mark.parametrize("variant", VARIANTS + WIDE)
def test_nan_is_above_infinity(variant):
    odd = np.array([np.nan, -np.nan, np.inf, -np.inf, 0, -1e-42, 1e-42, -3e38, np.nan], "f4")
    image = np.random.default_rng(1).choice(odd, (40, 50))
    result = apply(image, "median radius=2", *forced(variant))
    assert_array_equal(result, sorted_median(image, (2, 2)))
    assert np.isnan(result).any() and np.isinf(result).any() and np.isfinite(result).any()


def test_nan_in_halves():
    odd = np.array([np.nan, -np.nan, np.inf, -np.inf, 0, -1e-7, -2, 3], "f2")
    image = np.random.default_rng(2).choice(odd, (40, 50))
    assert_array_equal(apply(image, "median radius=1"), sorted_median(image, (1, 1)))


@pytest.mark.parametrize("border", BORDERS)
def test_a_window_larger_than_the_image(border):
    for shape in [(1, 1), (2, 3), (9, 5)]:
        image = noise(shape, "u1")
        result = apply(image, f"median radius=50 border={border}")
        assert_array_equal(result, sorted_median(image, (50, 50), border))


def test_a_line_of_three():
    line = np.array([[5, 1, 9]], "u1")
    assert apply(line, "median radius=3,0 border=nearest").tolist() == [[5, 5, 9]]
    assert apply(line, "median radius=0").tolist() == [[5, 1, 9]]


def test_separable_goes_along_x_then_y_then_z():
    volume = expected = noise((9, 20, 30), "u1")
    for radii in [(0, 0, 3), (0, 2, 0), (1, 0, 0)]:
        expected = scipy_median(expected, radii)
    assert_array_equal(apply(volume, "median radius=3,2,1 separable=true"), expected)


def test_hundreds_of_channels():
    image = noise((12, 14, 300), "u1")
    result = apply(image, "median radius=1", "--axes", "yxc")
    assert_array_equal(result, scipy_median(image, (1, 1)))


@pytest.mark.sample(1)
@pytest.mark.skipif(not ON_CPU, reason="for the CPU kernels")
@pytest.mark.parametrize("variant", ["cpu", "cpu_ranks"])
def test_narrower_vectors(variant):
    image = noise((40, 150), "u2")
    result = apply(image, "median radius=1", *forced(variant), env=disguise(lanes=4))
    assert_array_equal(result, scipy_median(image, (1, 1)))


@pytest.mark.sample(1)
@pytest.mark.parametrize("variant", VARIANTS + WIDE + ["histogram"] * ON_CPU)
@pytest.mark.parametrize(
    "dtype, sides, rank",
    [("u1", (6, 4), 22), ("f4", (2, 2), 2), ("f4", (3, 6), 1), ("u2", (2, 3, 4), 12)],
)
def test_select_rank_takes_even_sides_and_any_rank(dtype, sides, rank, variant):
    image = noise((5, 37, 150)[-len(sides) :], "u1" if variant == "histogram" else dtype)
    text = f"select_rank size={','.join(map(str, sides[::-1]))} rank={rank} border=reflect"
    expected = ndimage.rank_filter(image, rank, sides)
    assert_array_equal(apply(image, text, *forced(variant)), expected)


def test_select_rank_needs_a_rank_within_the_window():
    message = refusal(noise((8, 8)), "select_rank size=2 rank=4", status=2)
    assert "more samples than the rank" in message


def test_a_window_past_the_limit_is_refused():
    message = refusal(noise((8, 8)), "median radius=300", status=2)
    assert "past the limit" in message and "separable=true" in message
