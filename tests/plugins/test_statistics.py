"""`project`, `stats`, `rescale` and `threshold`, against NumPy and scikit-image."""

import re

import numpy as np
import pytest
from harness import VARIANTS, apply, disguise, noise, refusal, run
from skimage import filters

TYPES = ["u1", "u2", "i2", "f2", "f4", "u4", "i4"]
OPS = ["max", "min", "sum", "mean", "std"]
METHODS = ["otsu", "triangle", "li"]
# A device that lists no extensions gets the kernels that compute doubles in integers.
NO_DOUBLES = disguise(nvidia=0)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def measure(image, pipeline, *words, variant=None, env=None):
    """Returns the result of a pipeline on an image of shape (z, y, x, channel), and its notes."""
    np.save("in.npy", image)
    words += ("--tuning", f"variant={variant}") if variant else ()
    notes = run("-i", "in.npy", "-o", "out.npy", *words, pipeline, env=env).stderr
    return np.load("out.npy"), notes


def numbers(pattern, notes):
    return np.array(re.findall(pattern.replace("#", r"([-+.\de]+|nan|-?inf)"), notes), float)


def two_kinds(shape, dtype, seed=0):
    """Returns samples of a dark and a bright kind, which differ from channel to channel."""
    random = np.random.default_rng(seed)
    image = random.normal(0.25, 0.06, shape) + (random.random(shape) < 0.3) * random.normal(
        0.4, 0.1, shape
    )
    image = image.clip(0, 1) * np.linspace(1, 0.5, shape[-1])
    scale, offset = {
        "u1": (255, 0),
        "u2": (65535, 0),
        "i2": (30000, -9000),
        "u4": (60000, 4e9),
        "i4": (4000, -1000),
    }.get(dtype, (3, -0.5))
    return (image * scale + offset).astype(dtype)


def assert_projection(actual, image, axis, op):
    along = "zyx".index(axis)
    if op in ("max", "min"):
        expected = getattr(image, op)(along)
        assert actual.dtype == image.dtype
        np.testing.assert_array_equal(actual.reshape(expected.shape), expected)
        return
    expected = getattr(image.astype("f8"), op)(along)
    assert actual.dtype == np.float32
    np.testing.assert_allclose(actual.reshape(expected.shape), expected, rtol=2**-24 * 1.001)


# ---- project -----------------------------------------------------------------------------------


@pytest.mark.sample(1, per="axis")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("axis", "xyz")
def test_project_is_numpys_whole_and_tiled(axis, op, dtype, variant):
    random = np.random.default_rng([ord(axis), OPS.index(op), TYPES.index(dtype)])
    channels = random.choice([1, 1, 2, 3, 5])
    for sides in [(2, 1, 1), (3, 2, 5), random.integers(20, 70, 3), (3, 40, 2100)]:
        shape = [*np.roll(sides, random.integers(3)), channels]
        image = noise(shape, dtype)
        if dtype[0] == "f":
            image = image * 20 - 5
            image.flat[random.integers(image.size, size=image.size // 9000 * 3)] = np.resize(
                [np.nan, np.inf, -np.inf], image.size // 9000 * 3
            )
        for words in [(), ("--tile", max(shape) // 3 + 1)]:
            result, _ = measure(image, f"project axis={axis} op={op}", *words, variant=variant)
            assert_projection(result, image, axis, op)


@pytest.mark.sample(1)
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("axis", "xy")
@pytest.mark.parametrize("dtype, offset", [("f4", 1e6), ("u2", 65000), ("u4", 4e9), ("f4", -3e38)])
def test_std_is_accurate_on_a_long_axis_with_a_large_offset(dtype, offset, axis, variant):
    image = (noise((1, 200_003, 5, 1), "f8") * max(9, -offset / 1e5) + offset).astype(dtype)
    image[:, :, 2] = image[0, 0, 2]
    image = image if axis == "y" else image.swapaxes(1, 2).copy()
    for words in [(), ("--tile", 70_000)]:
        result, _ = measure(image, f"project axis={axis} op=std", *words, variant=variant)
        np.testing.assert_allclose(
            result.ravel(), image.astype("f8").std("zyx".index(axis)).ravel(), 1e-7
        )
        assert result.ravel()[2] == 0


@pytest.mark.sample(1)
@pytest.mark.parametrize("op", ["sum", "mean", "std"])
def test_project_needs_no_doubles(op):
    random = np.random.default_rng(0)
    image = random.normal(size=(9, 30, 40, 1)) * 10 ** random.uniform(-36, 37, (30, 40, 1))
    image = image.astype("f4")
    image[3, 0, :3, 0] = np.nan, np.inf, -np.inf
    image[4, 0, 2], image[:, 1, 0] = np.inf, 0
    assert_projection(measure(image, f"project op={op}", env=NO_DOUBLES)[0], image, "z", op)


def test_a_projection_has_numpys_shape():
    volume = noise((5, 6, 7), "u1")
    for along, axis in enumerate("zyx"):
        np.testing.assert_array_equal(apply(volume, f"project axis={axis}"), volume.max(along))


@pytest.mark.parametrize("axis, order", [("x", [1, 2, 0]), ("y", [0, 2, 1]), ("z", [0, 1, 2])])
def test_a_projection_stays_in_its_place(axis, order):
    nibabel = pytest.importorskip("nibabel")
    place = np.array([[0, -2, 0, 10], [3, 0, 0, -20], [0, 0, 5, 30], [0, 0, 0, 1.0]])
    volume = noise((5, 6, 7), "u1")
    nibabel.save(nibabel.Nifti1Image(volume, place), "in.nii")
    run("-i", "in.nii", "-o", "out.nii", f"project axis={axis}")
    result = nibabel.load("out.nii")
    np.testing.assert_array_equal(np.squeeze(result.dataobj), volume.max(order[2]))
    np.testing.assert_allclose(result.affine, place[:, [*order, 3]], atol=1e-6)


# ---- stats -------------------------------------------------------------------------------------


def statistics_of(image):
    rows = image.reshape(-1, image.shape[-1]).astype("f8")
    missing = np.isnan(rows).sum(0)
    found = [f(rows, 0) for f in (np.nanmin, np.nanmax, np.nanmean, np.nanstd, np.nansum)]
    return np.stack([len(rows) - missing, *found, missing], -1)


@pytest.mark.sample(2)
@pytest.mark.parametrize("variant", [*VARIANTS, "no doubles"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("dtype", TYPES)
def test_stats_is_numpys_whole_and_tiled(dtype, channels, variant):
    options = {"env": NO_DOUBLES} if variant == "no doubles" else {"variant": variant}
    for shape in [(1, 1, 1), (1, 301, 457), (9, 31, 33)]:
        image = noise((*shape, channels), dtype)
        if dtype[0] == "f":
            image += 100
            image[0, :3] = np.nan
        expected = statistics_of(image)
        for words in [(), ("--tile", 29)]:
            result, notes = measure(image, "stats remainders=true", *words, **options)
            table = result.reshape(2, channels, 7)
            np.testing.assert_allclose(table.sum(0, dtype="f8"), expected, 1e-11)
            np.testing.assert_array_equal(table.sum(0, dtype="f8")[:, :3], expected[:, :3])
            told = numbers("count=# min=# max=# mean=# std=# sum=#", notes)
            np.testing.assert_allclose(told, expected[:, :6], 1e-8)


def test_stats_counts_exactly_beyond_what_a_float_holds():
    image = np.full((4099, 4099), 255, "u1")
    result, notes = measure(image, "stats")
    assert f"count={image.size} min=255 max=255 mean=255 std=0 sum={255 * image.size}\n" in notes
    np.testing.assert_array_equal(result.ravel(), np.float32(statistics_of(image[..., None])[0]))


# ---- rescale -----------------------------------------------------------------------------------


def assert_rescaled(image, low, high, *words, per_channel=True, variant=None):
    pipeline = f"rescale low={low} high={high} per_channel={str(per_channel).lower()}"
    result, notes = measure(image, pipeline, *words, variant=variant)
    exact = image.astype("f8")
    levels = np.nanpercentile(exact, [low, high], (0, 1, 2) if per_channel else None)
    np.testing.assert_allclose(numbers("# becomes 0, and #", notes).T.ravel(), levels.ravel(), 1e-9)
    assert result.dtype == np.float32
    expected = (exact - levels[0]) / (levels[1] - levels[0])
    np.testing.assert_allclose(result.reshape(image.shape), expected, 3e-7, 1e-9)


@pytest.mark.sample(2)
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("channels, per_channel", [(1, True), (3, True), (3, False), (5, True)])
@pytest.mark.parametrize("dtype", TYPES)
def test_rescale_has_numpys_percentiles(dtype, channels, per_channel, variant):
    options = {"per_channel": per_channel, "variant": variant}
    assert_rescaled(noise((1, 2, 3, channels), dtype), 10, 55.5, **options)
    assert_rescaled(two_kinds((1, 1001, 703, channels), dtype), 0, 100, **options)
    image = two_kinds((7, 41, 53, channels), dtype)
    if dtype[0] == "f":
        image[0, :3, :3] = np.array([np.nan, np.inf, -np.inf])[:, None]
    assert_rescaled(image, 1, 99.8, **options)
    assert_rescaled(image, 1, 99.8, "--tile", 30, **options)


@pytest.mark.sample(0)
@pytest.mark.parametrize("variant", VARIANTS)
def test_rescale_takes_two_digits_in_a_large_image_of_floats(variant):
    image = two_kinds((1, 4100, 4100, 1), "f4")
    assert_rescaled(image, 1, 99.8, "--memory", "32M", variant=variant)


def test_rescale_only_shifts_a_flat_image():
    image = np.full((30, 40), 7, "u1")
    image[0, 0] = 9
    result, notes = measure(image, "rescale")
    np.testing.assert_array_equal(result, image - 7.0)
    assert "both levels are 7" in notes
    assert "low must be below high" in refusal(image, "rescale low=60 high=40", status=2)


# ---- threshold ---------------------------------------------------------------------------------


def assert_thresholded(image, method, *words, per_channel=True, **options):
    pipeline = f"threshold method={method} per_channel={str(per_channel).lower()}"
    result, notes = measure(image, pipeline, *words, **options)
    populations = np.moveaxis(image, -1, 0) if per_channel else [image]
    # scikit-image counts an unsigned type's bins from 0, and overflows in a signed one.
    offset = int(image.min()) if image.dtype == "u4" else 0
    finite = [p[np.isfinite(p)] for p in populations]
    finite = [p if p.dtype.kind == "f" else p.astype("i8") - offset for p in finite]
    expected = np.array([getattr(filters, f"threshold_{method}")(p) + offset for p in finite])
    assert result.dtype == np.uint8
    np.testing.assert_array_equal(result.reshape(image.shape), image > expected)
    told = numbers("value=#", notes)
    np.testing.assert_allclose(told, expected, 1e-8, 2e-6 if method == "li" else 0)


@pytest.mark.sample(1, per="method")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("channels, per_channel", [(1, True), (2, True), (3, False)])
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("method", METHODS)
def test_threshold_gives_scikit_images_mask(method, dtype, channels, per_channel, variant):
    options = {"per_channel": per_channel, "variant": variant}
    for seed, shape in enumerate([(1, 1, 1), (1, 3, 5), (1, 40, 50), (1, 611, 1003)]):
        assert_thresholded(two_kinds((*shape, channels), dtype, seed), method, **options)
    image = two_kinds((9, 41, 53, channels), dtype)
    if dtype[0] == "f":
        image[0, :3, :3] = np.array([np.nan, np.inf, -np.inf])[:, None]
    assert_thresholded(image, method, "--tile", 30, **options)
    assert_thresholded(image.max() - image if dtype[0] == "u" else -image, method, **options)


@pytest.mark.sample(1)
@pytest.mark.parametrize("variant", [*VARIANTS, "no doubles"])
@pytest.mark.parametrize("dtype", ["u2", "i2"])
def test_otsu_rounds_as_scikit_image_beyond_16_million_samples(dtype, variant):
    options = {"env": NO_DOUBLES} if variant == "no doubles" else {"variant": variant}
    assert_thresholded(noise((1, 6000, 6200, 1), dtype), "otsu", **options)


@pytest.mark.sample(0)
@pytest.mark.parametrize("scale", [1, 1 / 65535, 1e-20])
@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_li_stops_early_on_floats_that_were_integers(dtype, scale):
    for seed in range(3):
        image = two_kinds((1, 200, 300, 1), dtype, seed).astype("f4") * np.float32(scale)
        result, _ = measure(image, "threshold method=li")
        np.testing.assert_array_equal(
            result.reshape(image.shape), image > filters.threshold_li(image)
        )


@pytest.mark.sample(1)
@pytest.mark.parametrize("method", METHODS)
def test_threshold_finds_nothing_in_a_flat_or_empty_image(method):
    for value, note in [(0.25, "value=0.25"), (np.nan, "no finite sample")]:
        result, notes = measure(np.full((20, 30), value, "f4"), f"threshold method={method}")
        assert not result.any()
        assert note in notes


def test_a_given_threshold_is_fused():
    image = noise((20, 30), "u1")
    result, _ = measure(image, "convert type=f32 scale=2 ! threshold value=200")
    np.testing.assert_array_equal(result, image > 100)
    plan = run("-i", "in.npy", "--explain", "convert type=f32 scale=2 ! threshold value=200")
    assert "fused: threshold" in plan.stdout + plan.stderr
    assert "not both" in refusal(image, "threshold value=3 method=li", status=2)


@pytest.mark.sample(0)
def test_threshold_refuses_integers_that_need_too_many_bins():
    assert "convert type=f32" in refusal(noise((20, 30), "u4"), "threshold")


def test_stats_needs_no_output_file():
    np.save("in.npy", np.arange(6, dtype="u1").reshape(2, 3))
    assert "count=6 min=0 max=5 mean=2.5 " in run("-i", "in.npy", "stats").stderr
    assert "-o FILE" in run("-i", "in.npy", "project", status=2).stderr
