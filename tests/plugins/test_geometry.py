"""The geometry filters, compared with NumPy, SciPy and Pillow."""

import numpy as np
import pytest
from harness import BORDERS, PADDING, VARIANTS, apply, assert_rounded, disguise, noise, refusal
from PIL import Image
from scipy import ndimage

SCIPY_MODES = {"constant": "grid-constant", "wrap": "grid-wrap"}
PILLOW_METHODS = {
    "nearest": Image.Resampling.NEAREST,
    "linear": Image.Resampling.BILINEAR,
    "cubic": Image.Resampling.BICUBIC,
    "lanczos": Image.Resampling.LANCZOS,
}
TYPES = ["u1", "u2", "i2", "f2", "f4", "u4", "i4"]


def listed(numbers):
    return ",".join(repr(number) for number in np.asarray(numbers).tolist())


def compute(image, pipeline, variant, *words, env=None):
    """Applies a pipeline to a zyxc array, and checks that tiles change no bit of the result."""
    words += ("--tuning", f"variant={variant}")
    whole = apply(image, pipeline, *words, env=env)
    tile = max(whole.shape[:3]) // 3 + 2
    assert apply(image, pipeline, *words, "--tile", tile, env=env).tobytes() == whole.tobytes()
    return whole


def random_image(random):
    """Returns a zyxc array of a random type and size, some of whose axes may be very short."""
    depth = random.choice([1, 1, 2, 9])
    sides = [random.choice([1, 2, 7, 33, 150, 211], p=[0.1] * 4 + [0.3] * 2) for _ in "yx"]
    return noise((depth, *sides, random.choice([1, 1, 2, 3, 4, 5, 9])), random.choice(TYPES))


def assert_computed(actual, exact, image):
    assert_rounded(actual, exact, "f4" if image.dtype.itemsize == 4 else image.dtype)


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def by_scipy(image, matrix, size, order, border, value):
    """Warps a zyxc array by a 3x4 matrix whose axes are in the order x, y, z."""
    options = {"order": order, "mode": SCIPY_MODES.get(border, border), "cval": value}
    linear, offset = matrix[::-1, 2::-1], matrix[::-1, 3]
    channels = np.moveaxis(image.astype(float), 3, 0)
    warped = [ndimage.affine_transform(c, linear, offset, size[::-1], **options) for c in channels]
    return np.stack(warped, 3)


def by_pillow(image, size, method):
    """Resizes a zyxc array, one axis after another. `size` is in the order x, y, z."""
    result = image.astype("f4")
    for axis, length in zip((2, 1, 0), size, strict=True):
        lines = np.moveaxis(result, axis, 3)
        picture = Image.fromarray(np.ascontiguousarray(lines.reshape(-1, lines.shape[3])))
        resized = np.asarray(picture.resize((length, picture.height), PILLOW_METHODS[method]))
        result = np.moveaxis(resized.reshape(*lines.shape[:3], length), 3, axis)
    return result.astype(float)


def random_cases(count):
    """Gives a test a seed and a variant, and runs one seed of each variant by default."""

    def decorate(test):
        test = pytest.mark.parametrize("seed", range(count))(test)
        test = pytest.mark.parametrize("variant", VARIANTS)(test)
        return pytest.mark.sample(1, per="variant")(test)

    return decorate


# ---- Filters that copy samples ----


@random_cases(12)
def test_flip_and_transpose_move_bits(variant, seed):
    random = np.random.default_rng(seed)
    image = random_image(random)
    image = (
        random.integers(256, size=image.nbytes, dtype="u1").view(image.dtype).reshape(image.shape)
    )
    flipped = ["x", "y", "z", "xy", "xyz"][seed % 5]
    axes = ["yxz", "zyx", "xzy", "yzx", "zxy", "xyz"][seed % 6]
    expected = np.flip(image, ["zyx".index(letter) for letter in flipped])
    expected = expected.transpose(*["zyx".index(letter) for letter in axes[::-1]], 3)
    result = compute(image, f"flip axis={flipped} ! transpose axes={axes}", variant)
    assert (result.shape, result.dtype) == (expected.shape, image.dtype)
    assert result.tobytes() == expected.tobytes()


@random_cases(15)
def test_pad_matches_numpy(variant, seed):
    random = np.random.default_rng(seed)
    image, border = random_image(random), BORDERS[seed % 5]
    before, after = random.integers([40, 40, 5], size=(2, 3))
    widths = [*zip(before[::-1], after[::-1], strict=True), (0, 0)]
    options = {"constant_values": 7} if border == "constant" else {}
    pipeline = f"pad before={listed(before)} after={listed(after)} border={border} value=7"
    expected = np.pad(image, widths, PADDING.get(border, border), **options)
    assert_same(compute(image, pipeline, variant), expected)


def test_32_bit_integers_pass_exactly():
    image = noise((9, 11), "u4")
    pipeline = "pad amount=1 value=4000000001 ! resize scale=2 method=nearest ! flip ! crop x=1"
    expected = np.pad(image, 1, constant_values=4000000001).repeat(2, 0).repeat(2, 1)[:, -2::-1]
    assert_same(apply(image, pipeline), expected)


# ---- warp and rotate ----


@random_cases(30)
def test_warp_matches_scipy(variant, seed):
    random = np.random.default_rng(seed)
    image, border, order = random_image(random), BORDERS[seed % 5], int(seed % 3 > 0)
    matrix = np.eye(3, 4) + random.normal(size=(3, 4)) * [0.4, 0.4, 0.4, 9]
    size = [*random.integers(1, 200, 2), len(image)]
    if seed % 4:
        matrix[2] = 0, 0, 1, 0
    else:
        matrix[2, :2] /= 30
        size[2] = 5
    rows = "/".join(listed(row) for row in matrix)
    method = ["nearest", "linear"][order]
    pipeline = f"warp matrix={rows} size={listed(size)} method={method} border={border} value=3"
    result, exact = (
        compute(image, pipeline, variant),
        by_scipy(image, matrix, size, order, border, 3),
    )
    if order:
        assert_computed(result, exact, image)
    else:
        assert_same(result, exact.astype(image.dtype))


@pytest.mark.parametrize("rows", ["0.5,0.5,-20/-0.25,0.5,-9", "0.7,0,-21/0,-0.5,14.5"])
def test_ties_go_where_scipy_sends_them(rows):
    image = noise((1, 5, 6, 1))
    matrix = np.eye(3, 4)
    matrix[:2, [0, 1, 3]] = [[float(n) for n in row.split(",")] for row in rows.split("/")]
    for border in BORDERS:
        result = apply(image, f"warp matrix={rows} size=70,60 method=nearest border={border}")
        assert_same(result, by_scipy(image, matrix, (70, 60, 1), 0, border, 0).astype("f4"))


@pytest.mark.parametrize("variant", VARIANTS)
def test_positions_are_accurate_far_from_the_corner(variant):
    image = noise((1, 3, 1_000_000, 1))
    matrix = np.array([[0.9999993, 0.3, 0, 0.1], [1.1e-6, 0.7, 0, 0.1], [0, 0, 1, 0]])
    rows = "/".join(listed(row) for row in matrix[:2, [0, 1, 3]])
    result = apply(image, f"warp matrix={rows} size=0,2", "--tuning", f"variant={variant}")
    exact = by_scipy(image, matrix, (1_000_000, 2, 1), 1, "constant", 0)
    np.testing.assert_allclose(result, exact, rtol=0, atol=5e-7)


@pytest.mark.parametrize("axis, plane", [("z", (1, 2)), ("y", (0, 2)), ("x", (0, 1))])
def test_rotate_matches_scipy(axis, plane):
    volume = noise((21, 150, 170))
    for degrees, expand in [(30, False), (-112.5, True), (90, False)]:
        exact = ndimage.rotate(volume, degrees, plane, expand, float, 1, "grid-constant")
        pipeline = f"rotate degrees={degrees} axis={axis} expand={str(expand).lower()}"
        assert_rounded(apply(volume, pipeline), exact)


@pytest.mark.sample(1)
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("seed", range(15))
def test_the_spline_matches_scipy(variant, seed):
    random = np.random.default_rng(seed)
    # SciPy's prefilter is inexact on a short axis with the border `reflect`.
    shape = (1 if seed % 3 else 12, *random.integers(12, 150, 2), random.choice([1, 2, 3, 5]))
    image, border = noise(shape, TYPES[seed % 7]), BORDERS[seed % 5]
    matrix = np.eye(3, 4) + random.normal(size=(3, 4)) * [0.4, 0.4, 0.4, 9]
    size = [*random.integers(1, 150, 2), len(image)]
    if seed % 3:
        matrix[2] = 0, 0, 1, 0
    rows = "/".join(listed(row) for row in matrix)
    pipeline = f"warp matrix={rows} size={listed(size)} method=spline border={border} value=0.5"
    exact = by_scipy(image, matrix, size, 3, border, 0.5)
    assert_computed(compute(image, pipeline, variant), exact, image)


@pytest.mark.sample(1)
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("axis, plane", [("x", (0, 1)), ("y", (0, 2)), ("z", (1, 2))])
def test_a_spline_turn_matches_scipy(variant, axis, plane):
    volume = noise((21, 50, 70, 1))
    exact = ndimage.rotate(volume, -112.5, plane, True, float, 3, "grid-constant")
    pipeline = f"rotate degrees=-112.5 axis={axis} expand=true method=spline"
    assert_rounded(compute(volume, pipeline, variant), exact)


@pytest.mark.parametrize("method", ["linear", "spline"])
def test_quarter_turns_are_exact(method):
    image = noise((37, 52))
    image[3, 4], image[20, 0] = np.nan, np.inf
    for turns in (-1, 2, 5):
        assert_same(
            apply(image, f"rotate degrees={90 * turns} expand=true method={method}"),
            np.rot90(image, turns),
        )


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_warp_spreads_nan_only_where_it_has_weight(variant):
    image = np.ones((200, 200), "f4")
    image[100, 100], image[0, 5] = np.nan, np.inf
    expected = image.copy()
    expected[100, 99], expected[0, 4] = np.nan, np.inf
    pipeline = "warp matrix=1,0,0.5/0,1,0 border=nearest"
    assert_same(apply(image, pipeline, "--tuning", f"variant={variant}"), expected)


# ---- resize and bin ----


@random_cases(32)
def test_resize_matches_pillow(variant, seed):
    random = np.random.default_rng(seed)
    image, method = random_image(random), list(PILLOW_METHODS)[seed % 4]
    scales = random.choice([0.02, 0.15, 0.37, 0.5, 0.9, 1, 1.37, 3], 3)
    size = np.ceil(image.shape[2::-1] * scales).astype(int).tolist()
    result = compute(image, f"resize size={listed(size)} method={method}", variant)
    if method == "nearest" or result.shape == image.shape:
        places = np.arange(image.size).reshape(image.shape)
        assert_same(result, image.flat[by_pillow(places, size, "nearest").astype(int)])
    else:
        assert_computed(result, by_pillow(image, size, method), image)


@pytest.mark.sample(1)
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("scale, shape", [(0.01, (1, 1300, 2100, 1)), (50, (1, 9, 14, 1))])
def test_large_factors(scale, shape, variant):
    image = noise(shape, "u2")
    exact = by_pillow(image, (round(shape[2] * scale), round(shape[1] * scale), 1), "cubic")
    assert_rounded(compute(image, f"resize scale={scale},{scale} method=cubic", variant), exact)


def test_a_long_window_keeps_a_flat_image_flat():
    assert_same(apply(np.full((1, 3_000_001), 65533, "u2"), "resize size=1"), np.uint16([[65533]]))


@pytest.mark.parametrize("variant", VARIANTS)
def test_resize_spreads_nan_as_pillow_does(variant):
    image = noise((1, 60, 90, 1))
    image[0, 30, 40], image[0, 1, 3], image[0, 55, 86] = np.nan, np.inf, np.nan
    result = compute(image, "resize size=33,82", variant)
    np.testing.assert_allclose(result, by_pillow(image, (33, 82, 1), "linear"), atol=1e-6)


@random_cases(10)
def test_bin_is_the_rounded_mean_of_whole_blocks(variant, seed):
    random = np.random.default_rng(seed)
    image = random_image(random)
    factors = np.minimum(random.choice([1, 2, 2, 3, 6, 25], 3), image.shape[:3])
    (depth, height, width), (fz, fy, fx) = image.shape[:3] // factors, factors
    blocks = image[: depth * fz, : height * fy, : width * fx].astype(float)
    exact = blocks.reshape(depth, fz, height, fy, width, fx, -1).mean((1, 3, 5))
    result = compute(image, f"bin factor={listed(factors[::-1])}", variant)
    if image.dtype == "u1":
        assert_same(result, np.rint(exact).astype("u1"))
    elif factors.max() > 1:
        assert_computed(result, exact, image)


# ---- All of them ----


@pytest.mark.sample(1)
@pytest.mark.unsanitized
@pytest.mark.skipif("cpu" not in VARIANTS, reason="needs a CPU device")
@pytest.mark.parametrize("lanes", [4, 8])
def test_narrower_vectors(lanes):
    image, env = noise((1, 90, 130, 3), "u1"), disguise(lanes=lanes)
    exact = ndimage.rotate(image, 30, (1, 2), False, float, 1, "grid-constant")
    assert_rounded(compute(image, "rotate degrees=30", "cpu", env=env), exact)
    exact = by_pillow(image, (48, 120, 1), "linear")
    assert_rounded(compute(image, "resize size=48,120", "cpu", env=env), exact)


@pytest.mark.parametrize(
    "pipeline",
    [
        "rotate degrees=10 axis=x border=mirror",
        "resize scale=1,1,2.5",
        "flip axis=z ! pad amount=0,0,50 border=wrap",
        "transpose axes=xzy ! pad before=0,0,60 border=reflect",
    ],
)
def test_streaming_changes_no_bit(pipeline):
    volume = noise((120, 70, 90))
    streamed = apply(volume, pipeline, "--memory", "400K", "--host-memory", "1M")
    assert_same(streamed, apply(volume, pipeline))


def test_bad_arguments():
    image = noise((5, 6))
    assert "2 rows of 3" in refusal(image, "warp matrix=1,0/0,1/0,0", status=2)
    assert "2^30" in refusal(image, "warp matrix=1e9,0,0/0,1,0")
    assert "exactly one" in refusal(image, "resize scale=2 size=9", status=2)
    assert "--spacing" in refusal(image, "resize spacing=1")
    assert "limit" in refusal(image, "resize scale=1e7 method=nearest")
    assert "does not fit" in refusal(image, "bin factor=6")
    assert "at least one" in refusal(image, "pad", status=2)
